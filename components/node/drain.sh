# shellcheck shell=bash
# Run on a server: takes a node out of service, puts it back, or sees it off.
# Takes: ROLE, DISRUPTION, PEERS, DRAIN_TIMEOUT.

annotation() { insist kube get node "$NODE" --output "jsonpath={.metadata.annotations.kubestead\\.io/$1}"; }

# Prints a number of its own each time, so that the steps after it run again, even when an edit is taken back.
drain_for_edit() {
  progress 'checking the cluster' 'the API does not answer on the server'
  # A server whose API is down loses nothing by a restart, and the edit may be its repair.
  if [[ $ROLE == server ]] && ! within 10 kube get --raw /readyz; then
    echo 'The API is down here already.'
  else
    within 60 kube get --raw /readyz
    drain_if_disrupted
  fi
  result "$RANDOM$RANDOM"
}

# Each answer is assigned before it is tested, so that no answer at all is a failure and not a "no".
drain_if_disrupted() {
  local known taken others
  known=$(insist kube get node "$NODE" --ignore-not-found --output name)
  [[ -n $known ]] || return 0
  taken=$(annotation disruption)
  [[ $taken != "$DISRUPTION" ]] || return 0
  [[ $ROLE != server ]] || require_healthy_peers
  others=$(insist kube get nodes --output name --field-selector "metadata.name!=$NODE,spec.unschedulable=false")
  [[ -z $others ]] || drain
}

require_healthy_peers() {
  local peer
  for peer in "${PEERS[@]}"; do
    within 30 kube --server "https://$peer:6443" --request-timeout 5s get --raw /readyz ||
      fail "the server at $peer is not healthy, so $NODE may not go down too; repair or rebuild it first"
  done
}

drain() {
  local is_cordoned blockers
  progress 'draining'
  is_cordoned=$(insist kube get node "$NODE" --output 'jsonpath={.spec.unschedulable}')
  [[ $is_cordoned == true ]] || within 60 kube annotate node "$NODE" --overwrite kubestead.io/cordoned=true
  kube drain "$NODE" --ignore-daemonsets --delete-emptydir-data --force --skip-wait-for-delete-timeout 120 \
    --timeout "${DRAIN_TIMEOUT}s" && return
  blockers=$(kube drain "$NODE" --ignore-daemonsets --delete-emptydir-data --force --dry-run=client 2>&1 |
    sed -n 's/^evicting pod \([^ ]*\).*/\1/p' | paste -sd ' ')
  uncordon
  fail "these pods did not leave within ${DRAIN_TIMEOUT}s: $blockers; a disruption budget may allow no eviction, or timeouts.drain may be too short"
}

# A node that someone else cordoned stays cordoned.
uncordon() {
  local by_us
  by_us=$(annotation cordoned)
  [[ -n $by_us ]] || return 0
  within 60 kube uncordon "$NODE"
  within 60 kube annotate node "$NODE" kubestead.io/cordoned-
}

resume() {
  progress 'returning to service' 'the API does not answer on the server'
  within 60 kube annotate node "$NODE" --overwrite "kubestead.io/disruption=$DISRUPTION"
  uncordon
}

# Never needs the departing machine: a dead node's Node and etcd member are only removed.
leave() {
  # A server that has not joined yet has no Node to remove.
  [[ -n $(read_state joined) ]] || return 0
  progress 'leaving the cluster' 'the API does not answer on the server that sees nodes off; has etcd lost its majority?'
  within 60 kube get --raw /readyz
  local known
  known=$(insist kube get node "$NODE" --ignore-not-found --output name)
  [[ -n $known ]] || return 0
  is_listed nodes || is_listed discardVolumesOn || require_no_local_volumes
  if within 10 kube --request-timeout 5s get --raw "/api/v1/nodes/$NODE/proxy/healthz"; then drain; fi
  if [[ $ROLE == server ]]; then
    progress 'leaving etcd' 'etcd did not let the member go; are the other servers healthy?'
    remove_etcd_member "$NODE"
  fi
  within 60 kube delete node "$NODE" --ignore-not-found
}

# The roster holds what the stack says now; this script was stored when the node was made.
is_listed() {
  local names
  names=$(insist kube --namespace kube-system get configmap kubestead --ignore-not-found --output "jsonpath={.data.$1}")
  [[ " $names " == *" $NODE "* ]]
}

require_no_local_volumes() {
  local volumes
  volumes=$(insist kube get persistentvolumes --output 'jsonpath={range .items[*]}{.metadata.name} {.spec.nodeAffinity.required.nodeSelectorTerms[*].matchExpressions[*].values[*]}{"\n"}{end}' |
    awk -v node="$NODE" 'NF == 2 && $2 == node { print $1 }' | paste -sd ' ')
  [[ -z $volumes ]] || fail "it holds the local volumes $volumes; move their data, or add $NODE to discardVolumesOn"
}
