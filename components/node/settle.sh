# shellcheck shell=bash
# Run on a server, last: gives a group's nodes their labels and taints, and sees that all are Ready.
# Takes: NODES, LABELS, TAINTS, OBJECTS, VERSION.

settle() {
  progress 'waiting for every node to be Ready' 'the API does not answer on the server'
  within 60 kube get --raw /readyz
  within "$READY_TIMEOUT" all_ready || fail "$(not_ready | paste -sd ' '): not Ready at $VERSION; is the VM running?"
  progress 'setting labels and taints'
  # A small server that has just started, or is taking in workers, may leave a request unanswered.
  within 180 set_labels_and_taints
}

set_labels_and_taints() {
  take_off label "${LABELS[@]}" || return
  take_off taint "${TAINTS[@]}" || return
  ((${#TAINTS[@]} == 0)) || kube taint nodes "${NODES[@]}" "${TAINTS[@]}" --overwrite || return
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

# take_off label|taint WANTED...: others set these too, so an annotation records which ones are ours.
take_off() {
  local kind=$1 name earlier item listing
  shift
  listing=$(kube get nodes --output \
    "jsonpath={range .items[*]}{.metadata.name} {.metadata.annotations.kubestead\\.io/${kind}s}{\"\\n\"}{end}") || return
  while read -r name earlier; do
    [[ " ${NODES[*]} " == *" $name "* ]] || continue
    for item in $earlier; do
      [[ " $* " == *" $item "* ]] || is_taken_off "$kind" "$name" "$item" || return
    done
  done <<<"$listing"
}

is_taken_off() {
  local answer
  answer=$(kube "$1" node "$2" "$3-" 2>&1) || grep 'not found' <<<"$answer"
}

print_kubeconfig() { result "$(<"$ADMIN_KUBECONFIG")"; }
