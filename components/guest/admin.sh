# shellcheck shell=bash
# Run on a server: the cluster's part of a group's labels and taints, of an upgrade, and of the kubeconfig.
# Takes: NODES, LABELS, TAINTS, OBJECTS, CORDONED, PLACES, PATCHES, OCCASION.

label_nodes() {
  local name
  progress 'setting labels and taints' 'the API does not answer on the server'
  # A small server that has just started, or is taking in workers, may leave a request unanswered.
  within 180 set_labels_and_taints
  for name in "${CORDONED[@]}"; do uncordon "$name"; done
}

set_labels_and_taints() {
  take_off label "${LABELS[@]}" || return
  take_off taint "${TAINTS[@]}" || return
  ((${#TAINTS[@]} == 0)) || kube taint nodes "${NODES[@]}" "${TAINTS[@]}" --overwrite || return
  kube apply --server-side --validate=false --field-manager kubestead --force-conflicts --filename - <<<"$OBJECTS"
}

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

# Each of PLACES is a node's name and its labels. One call serves all that share those. A clone may have just gone.
locate_nodes() {
  local place topology
  local -A sharing
  progress 'setting zones and regions' 'the API does not answer on the server'
  for place in "${PLACES[@]}"; do sharing[${place#* }]+=",${place%% *}"; done
  for topology in "${!sharing[@]}"; do
    read -ra place <<<"$topology"
    within 180 kube label nodes --selector "kubernetes.io/hostname in (${sharing[$topology]#,})" --overwrite "${place[@]}"
  done
}

# PATCHES holds an object and a merge patch for each.
patch_objects() {
  set -- "${PATCHES[@]}"
  while (($# > 0)); do
    progress "updating $1" 'the API does not answer on the server'
    within 60 kube patch "$1" --type merge --field-manager kubestead --patch "$2"
    shift 2
  done
}

snapshot_for_occasion() {
  progress 'taking a snapshot' 'check the disk space on the server, and controlPlane.backup'
  take_snapshot "$OCCASION"
}

print_kubeconfig() { result "$(<"$ADMIN_KUBECONFIG")"; }
