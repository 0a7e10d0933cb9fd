# shellcheck shell=bash
# What kproximate's chart has no values for. Takes: PATCHES, which holds a Deployment and a patch for each. To remove
# it: NODE_PREFIX, DRAIN_TIMEOUT.

apply_autoscaler() {
  deploy_release
  progress "giving it the host's CA" 'autoscaler.chart is not laid out like kproximate 0.3.1'
  set -- "${PATCHES[@]}"
  while (($# > 0)); do
    within 60 kube patch deployment --namespace "$RELEASE_NAMESPACE" "$1" --field-manager kubestead --patch "$2"
    shift 2
  done
  finish_release
}

# Their VMs are removed afterwards, through the hypervisor.
remove_autoscaled_nodes() {
  local all name nodes=()
  all=$(insist kube get nodes --output name)
  for name in $all; do
    [[ ! $name =~ ^node/$NODE_PREFIX-[0-9a-f-]{36}$ ]] || nodes+=("$name")
  done
  ((${#nodes[@]} > 0)) || return 0
  progress "draining ${#nodes[@]} autoscaled nodes" 'a disruption budget holds a pod; add fixed workers that it can move to'
  kube drain "${nodes[@]}" --ignore-daemonsets --delete-emptydir-data --force --skip-wait-for-delete-timeout 60 \
    --timeout "${DRAIN_TIMEOUT}s"
  for name in "${nodes[@]}"; do
    wait_for_detachment "${name#node/}" || fail "${name#node/} still has a volume attached; switch its VM off, and run again"
  done
  within 60 kube delete "${nodes[@]}" --ignore-not-found
}

# As plan/autoscaled.ts has confined them.
free_local_path() {
  local class
  for class in $(insist kube get storageclasses --selector kubestead.io/confined --output name); do
    within 60 kube patch "$class" --type merge --patch '{"metadata":{"labels":{"kubestead.io/confined":null}},"allowedTopologies":null}'
  done
}
