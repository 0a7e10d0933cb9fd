# shellcheck shell=bash
# Run on a server, last: gives a group's nodes their labels and taints, and sees that all are Ready.
# Takes: NODES, TAINTS, OBJECTS, VERSION.

settle() {
  progress 'waiting for every node to be Ready' 'the API does not answer on the server'
  within 60 kube get --raw /readyz
  within "$READY_TIMEOUT" all_ready || fail "$(not_ready | paste -sd ' '): not Ready at $VERSION; is the VM running?"
  progress 'setting labels and taints'
  set_taints
  # Applied on the server side, so a label that left the settings leaves the nodes.
  kube apply --server-side --validate=false --field-manager kubestead --force-conflicts --filename - <<<"$OBJECTS"
}

not_ready() {
  local ready
  ready=$(kube get nodes --output \
    'jsonpath={range .items[*]}{.metadata.name} {.status.conditions[?(@.type=="Ready")].status} {.status.nodeInfo.kubeletVersion}{"\n"}{end}' |
    awk -v version="$VERSION" '$2 == "True" && $3 == version { print $1 }')
  printf '%s\n' "${NODES[@]}" | grep -vxF "$ready" || true
}

all_ready() { [[ -z $(not_ready) ]]; }

# A Node's taints are one value to the API, so an annotation records which of them are ours.
set_taints() {
  local name earlier taint listing
  listing=$(kube get nodes --output 'jsonpath={range .items[*]}{.metadata.name} {.metadata.annotations.kubestead\.io/taints}{"\n"}{end}')
  while read -r name earlier; do
    [[ " ${NODES[*]} " == *" $name "* ]] || continue
    for taint in $earlier; do
      [[ " ${TAINTS[*]} " == *" $taint "* ]] || kube taint node "$name" "$taint-" || true
    done
  done <<<"$listing"
  ((${#TAINTS[@]} == 0)) || within 20 kube taint nodes "${NODES[@]}" "${TAINTS[@]}" --overwrite
}

print_kubeconfig() { result "$(<"$ADMIN_KUBECONFIG")"; }
