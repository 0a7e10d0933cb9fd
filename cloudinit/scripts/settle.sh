# shellcheck shell=bash
# Run on a server, last: gives a group's nodes their labels and taints, and sees that all are Ready.
# Takes: NODES, LABELS, TAINTS, OBJECTS, VERSION.

settle() {
  progress 'waiting for every node to be Ready' 'the API does not answer on the server'
  within 60 kube get --raw /readyz
  within "$READY_TIMEOUT" all_ready || fail "$(not_ready | paste -sd ' '): not Ready at $VERSION; is the VM running?"
  progress 'setting labels and taints'
  take_off label "${LABELS[@]}"
  take_off taint "${TAINTS[@]}"
  ((${#TAINTS[@]} == 0)) || within 20 kube taint nodes "${NODES[@]}" "${TAINTS[@]}" --overwrite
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
    "jsonpath={range .items[*]}{.metadata.name} {.metadata.annotations.kubestead\\.io/${kind}s}{\"\\n\"}{end}")
  while read -r name earlier; do
    [[ " ${NODES[*]} " == *" $name "* ]] || continue
    for item in $earlier; do
      [[ " $* " == *" $item "* ]] || within 20 is_taken_off "$kind" "$name" "$item"
    done
  done <<<"$listing"
}

is_taken_off() {
  local answer
  answer=$(kube "$1" node "$2" "$3-" 2>&1) || grep 'not found' <<<"$answer"
}

print_kubeconfig() { result "$(<"$ADMIN_KUBECONFIG")"; }
