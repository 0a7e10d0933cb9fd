# shellcheck shell=bash
# Run on a server: takes a node out of service, puts it back, or sees it off.
# Takes: ROLE, NODES, PEERS, MAY_BE_DEAD, ATTACHMENTS, DRAIN_TIMEOUT.

OUT_OF_SERVICE=node.kubernetes.io/out-of-service=kubestead:NoExecute

# Each answer is assigned before it is tested, so that no answer at all is a failure and not a "no".
drain_node() {
  local others
  progress 'checking the cluster' 'the API does not answer on the server'
  within 60 kube get --raw /readyz
  require_healthy_peers
  [[ $MAY_BE_DEAD == 0 ]] || does_kubelet_answer || return 0
  others=$(insist kube get nodes --output name --field-selector "metadata.name!=$NODE")
  [[ -n $others ]] || return 0
  drain
  # A machine that stops sooner would keep its volumes from their pods for six minutes.
  ! does_kubelet_answer || wait_for_detachment "$NODE" || true
}

does_kubelet_answer() { within 10 kube --request-timeout 5s get --raw "/api/v1/nodes/$NODE/proxy/healthz"; }

require_healthy_peers() {
  local peer
  for peer in "${PEERS[@]}"; do
    within 30 kube --server "https://$peer:6443" --request-timeout 5s get --raw /readyz ||
      fail "the server at $peer is not healthy, so $NODE may not go down too; repair or rebuild it first"
  done
}

drain() {
  local blockers patience=120
  progress 'draining'
  cordon "$NODE"
  # A pod that has been evicted ends only when its kubelet says so.
  does_kubelet_answer || patience=15
  kube drain "$NODE" --ignore-daemonsets --delete-emptydir-data --force --skip-wait-for-delete-timeout "$patience" \
    --timeout "${DRAIN_TIMEOUT}s" && return
  blockers=$(kube drain "$NODE" --ignore-daemonsets --delete-emptydir-data --force --dry-run=client 2>&1 |
    sed -n 's/^evicting pod \([^ ]*\).*/\1/p' | paste -sd ' ')
  uncordon "$NODE"
  fail "these pods did not leave within ${DRAIN_TIMEOUT}s: $blockers; a disruption budget may allow no eviction, or timeouts.drain may be too short"
}

cordon() {
  local is_cordoned
  is_cordoned=$(insist kube get node "$1" --output 'jsonpath={.spec.unschedulable}')
  [[ $is_cordoned != true ]] || return 0
  within 60 kube annotate node "$1" --overwrite kubestead.io/cordoned=true
  within 60 kube cordon "$1"
}

cordon_nodes() {
  local name
  progress 'cordoning' 'the API does not answer on the server'
  for name in "${NODES[@]}"; do cordon "$name"; done
}

# For a rebuilt node that its owner had cordoned.
cordon_on_arrival() {
  progress 'cordoning it again' 'it has not joined'
  within "$READY_TIMEOUT" kube cordon "$NODE"
}

# A node that someone else cordoned stays cordoned.
uncordon() {
  local by_us
  by_us=$(insist kube get node "$1" --output 'jsonpath={.metadata.annotations.kubestead\.io/cordoned}')
  [[ -n $by_us ]] || return 0
  within 60 is_taken_off taint "$1" "$OUT_OF_SERVICE"
  within 60 kube uncordon "$1"
  within 60 kube annotate node "$1" kubestead.io/cordoned-
}

uncordon_node() {
  progress 'returning to service' 'the API does not answer on the server'
  within 15 kube get --raw /readyz
  uncordon "$NODE"
}

leave_etcd() {
  progress 'leaving the cluster' 'the API does not answer on the server; has etcd lost its majority?'
  within 60 kube get --raw /readyz
  [[ $ROLE == server ]] || return 0
  progress 'leaving etcd' 'etcd did not let the member go; are the other servers healthy?'
  remove_etcd_member "$NODE"
}

# By now its VM is gone, or off, or has no volume.
deregister() {
  local ATTACHMENTS
  leave_etcd
  read -ra ATTACHMENTS <<<"$(insist attachments_of "$NODE")"
  ((${#ATTACHMENTS[@]} == 0)) || give_up_volumes
  within 60 kube delete node "$NODE" --ignore-not-found
}

# The taint tells Kubernetes that nothing is mounted there any more. The plugin would fail to detach a disk from a VM
# that it cannot read, so it is not asked.
give_up_volumes() {
  local name
  progress 'giving up its volumes' 'the API does not answer on the server'
  if [[ -n $(insist kube get node "$NODE" --ignore-not-found --output name) ]]; then
    within 60 kube annotate node "$NODE" --overwrite kubestead.io/cordoned=true
    within 60 kube taint node "$NODE" --overwrite "$OUT_OF_SERVICE"
  fi
  for name in "${ATTACHMENTS[@]}"; do within 150 forget_attachment "$name"; done
}

# Kubernetes deletes it once the pods have gone. Until then it would make it again.
forget_attachment() {
  local state
  state=$(kube get volumeattachment "$1" --ignore-not-found --output 'jsonpath={.kind} {.metadata.deletionTimestamp}') || return
  [[ -n $state ]] || return 0
  [[ $state == *Z ]] && kube patch volumeattachment "$1" --type merge --patch '{"metadata":{"finalizers":null}}'
}
