# shellcheck shell=bash disable=SC2154 # a script's libraries share their variables
# Puts a claim's data back, or tries that on a scratch claim.
# Takes: RESTORES, which holds "<snapshot> <namespace> <name>[=<target's name>]..." for each set of claims that were saved
# together; LOST_VOLUMES, the PersistentVolumes whose disks are gone.

restore_claims() {
  local line words
  begin_turn
  open_repository
  for line in "${RESTORES[@]}"; do
    read -ra words <<<"$line"
    restore_group "${words[@]}"
  done
}

# restore_group SNAPSHOT NAMESPACE NAME[=TARGET]...
restore_group() {
  local snapshot=$1 namespace=$2 targets mounts=() unsaved=() pair was_held placement reserved
  shift 2
  targets=("${@#*=}")
  for pair; do mounts+=("${pair#*=}=/data/$namespace/${pair%=*}"); done
  read_descriptions "$snapshot" "$namespace" "$@"
  was_held=$(held restore)
  reserved=$(reserve_volumes "$namespace" "${targets[@]}")
  make_namespace

  # Until the first file is written, a failure lets the pods go on with what they had.
  stop_users backup "$namespace" "${targets[@]}"
  for pair in $reserved; do bind_again "$namespace" "$pair"; done
  # One that a failed restore still holds was saved then, and is half overwritten now.
  for pair in "${targets[@]}"; do [[ " $was_held " == *" $namespace/$pair "* ]] || unsaved+=("$pair"); done
  save_before_restore "$namespace" "${unsaved[@]}"
  hold restore "${targets[@]/#/$namespace/}"
  remake_lost_claims "$namespace" "${targets[@]}"
  mount_claims write "$namespace" "$placement" "${mounts[@]}"
  progress "restoring $namespace/${targets[0]}" 'its pods stay stopped until a restore of it succeeds; if a pack is damaged, give another backup with --at'
  fill "$snapshot" "$namespace" "${@%=*}"
  unmount_claims
  release restore "${targets[@]/#/$namespace/}"
  [[ -z $(held recovery) ]] || end_recovery_of "$namespace" "${targets[@]}"
  release backup
  for pair in "${targets[@]}"; do result "restored $namespace/$pair"; done
}

# read_descriptions SNAPSHOT NAMESPACE NAME[=TARGET]...: sets placement, and fills $work/claims under the targets' names.
read_descriptions() {
  local pair
  progress "reading the backup of $2/${3%=*}" 'the repository may be damaged; give another backup with --at'
  rm -rf "$work/claims"
  mkdir "$work/claims"
  for pair in "${@:3}"; do
    restic_within 300 dump --no-lock "$1" "/claims/$2/${pair%=*}.yaml" |
      jq --arg name "${pair#*=}" '.items[1] |= if .metadata.name == $name then . else
        .metadata |= {$name, namespace, annotations: (.annotations | {"kubestead.io/placement"})} end' >"$work/claims/${pair#*=}"
  done
  # The node that it had is only the first choice.
  placement=$(jq '.items[1].metadata.annotations["kubestead.io/placement"] | fromjson | del(.nodeName) * {affinity: {nodeAffinity: {
    preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, preference: {
      matchExpressions: [{key: "kubernetes.io/hostname", operator: "In", values: [.nodeName // "none"]}]}}]}}}' "$work/claims/${pair#*=}")
}

make_namespace() {
  local files=("$work"/claims/*) namespace
  namespace=$(jq '.items[0]' "${files[0]}")
  progress "making the namespace $(jq --raw-output .metadata.name <<<"$namespace")" 'it is still being deleted'
  within "$READY_TIMEOUT" has_or_makes "$namespace"
}

# make_claim NAME: as the backup describes it.
make_claim() {
  within "$READY_TIMEOUT" has_or_makes "$(jq '.items[1]' "$work/claims/$1")"
}

# has_or_makes JSON: it fails while an object of that name is on its way out.
has_or_makes() {
  local found
  found=$(kube get --filename - --ignore-not-found --output 'jsonpath={.kind} {.metadata.deletionTimestamp}' <<<"$1") || return
  if [[ -z $found ]]; then create_json "$1"; else [[ $found != *Z ]]; fi
}

# reserve_volumes NAMESPACE NAME...: prints those whose volume waits for the next claim of that name. A deleted claim lives
# on while a pod uses it, with data that is newer than any backup, and would take its volume along once that pod is stopped.
reserve_volumes() {
  local found name volume
  found=$(insist kube get persistentvolumes,persistentvolumeclaims --namespace "$1" --output json | jq --raw-output --arg namespace "$1" '
    [.items[].metadata | select(.deletionTimestamp).uid] as $deleted | .items[] | select(.metadata.deletionTimestamp | not) |
    select(.spec.claimRef | .namespace == $namespace and (.name | IN($ARGS.positional[])) and (.uid | IN(null, $deleted[]))) |
    "\(.spec.claimRef.name) \(.metadata.name)"' --args "${@:2}") || return
  while read -r name volume; do
    [[ -n $name ]] || continue
    within 60 patch_if_present "persistentvolume/$volume" '{"spec": {"claimRef": {"uid": null, "resourceVersion": null}}}' >&2 || return
    echo "$name"
  done <<<"$found"
}

# bind_again NAMESPACE NAME
bind_again() {
  progress "giving $1/$2 its volume back" 'the claim is still being deleted, or no longer fits that volume'
  make_claim "$2"
  within 60 kube wait --namespace "$1" "persistentvolumeclaim/$2" --for 'jsonpath={.status.phase}=Bound' --timeout 15s
}

# lost_claims NAMESPACE NAME...: prints "<claim> <volume>" for each whose volume is gone, or is on a node that is.
lost_claims() {
  insist kube get nodes,persistentvolumes,persistentvolumeclaims --namespace "$1" --output json |
    jq --raw-output --arg lost "${LOST_VOLUMES[*]}" '[.items[] | select(.kind == "Node").metadata.labels["kubernetes.io/hostname"]] as $nodes |
      ([.items[] | select(.kind == "PersistentVolume")] | INDEX(.metadata.name)) as $volumes |
      .items[] | select(.kind == "PersistentVolumeClaim" and .spec.volumeName and (.metadata.name | IN($ARGS.positional[]))) |
      $volumes[.spec.volumeName] as $volume |
      [$volume.spec.nodeAffinity.required.nodeSelectorTerms[]?.matchExpressions[]? | select(.key == "kubernetes.io/hostname" and .operator == "In").values[]] as $homes |
      select(($volume | not) or (.spec.volumeName | IN(($lost / " ")[])) or ($homes != [] and $homes - $nodes == $homes)) |
      "\(.metadata.name) \(.spec.volumeName)"' --args "${@:2}"
}

# remake_lost_claims NAMESPACE NAME...: also those that have been deleted. No pod may be using them.
remake_lost_claims() {
  local lost name volume
  progress "making the claim $1/$2" 'it is still being deleted'
  lost=$(lost_claims "$@")
  while read -r name volume; do
    [[ -n $name ]] || continue
    # Retained, so that no provisioner frees data which is only out of sight.
    within 60 patch_if_present "persistentvolume/$volume" '{"metadata": {"finalizers": null}, "spec": {"persistentVolumeReclaimPolicy": "Retain"}}'
    within 60 kube delete persistentvolumeclaim --namespace "$1" "$name" --ignore-not-found --wait=false
    within 60 kube delete persistentvolume "$volume" --ignore-not-found --wait=false
  done <<<"$lost"
  for name in "${@:2}"; do make_claim "$name"; done
}

patch_if_present() {
  local found
  found=$(kube get "$1" --ignore-not-found --output name) || return
  [[ -z $found ]] || kube patch "$1" --type merge --patch "$2"
}

# save_before_restore NAMESPACE NAME...: those that exist, and hold anything.
save_before_restore() {
  local namespace=$1 lost present empty name names=() group
  lost=$(lost_claims "$@")
  present=$(insist kube get persistentvolumeclaims --namespace "$namespace" --output json |
    jq '[.items[] | select(.status.phase == "Bound" and (.metadata.deletionTimestamp | not) and (.metadata.name | IN($ARGS.positional[])))]' --args "${@:2}")
  for name in $(jq --raw-output '.[].metadata.name' <<<"$present"); do
    grep -q "^$name " <<<"$lost" || names+=("$name")
  done
  ((${#names[@]} > 0)) || return 0
  mount_claims write "$namespace" "$placement" "${names[@]}"
  progress "saving what $namespace/${names[0]} holds now" 'restic failed; nothing has been overwritten'
  empty=$(in_mover "$mover" print_empty "${names[@]/#//data/$namespace/}")
  if (($(wc -w <<<"$empty") < ${#names[@]})); then
    group=$(jq --slurpfile own "$work/claims/${names[0]}" '{namespace: $own[0].items[0], claims: map({claim: .})}' <<<"$present")
    describe_claims "$group"
    name_run
    in_mover "$mover" restic backup "${labelled[@]}" --tag kind:before-restore "${names[@]/#/--tag=claim:$namespace/}" \
      "${names[@]/#//data/$namespace/}" "/claims/$namespace" 2>&1 | show_progress
    result "kept what $namespace/${names[0]} held as $run"
  fi
  unmount_claims
}

# fill SNAPSHOT NAMESPACE NAME...
fill() {
  local names=("${@:3}")
  in_mover "$mover" restore_folders "$1" "/data/$2" "${names[@]/#/--include=/}" 2>&1 | show_progress
}

drill() {
  local line snapshot namespace names name placement
  begin_turn
  open_repository
  for line in "${RESTORES[@]}"; do
    read -r snapshot namespace names <<<"$line"
    for name in $names; do
      read_descriptions "$snapshot" "$namespace" "$name"
      # A volume that was made by hand has no class which could make another.
      insist create_json "$(jq --arg namespace "$BACKUP_NAMESPACE" --arg helper "$HELPER" '.items[1] |
        .metadata = {$namespace, name: "scratch", labels: {($helper): "scratch"}} |
        .spec |= (del(.selector) | if .storageClassName == "" then del(.storageClassName) | .accessModes = ["ReadWriteOnce"] else . end)' "$work/claims/$name")"
      mount_claims write "$BACKUP_NAMESPACE" "$placement" "scratch=/data/$namespace/$name"
      progress "restoring $namespace/$name into a scratch claim" 'its data did not come back whole; docs/backups.md says what to do'
      in_mover "$mover" restore_folders "$snapshot" "/data/$namespace" --verify "--include=/$name" 2>&1 | show_progress
      unmount_claims
      remove_scratch_claims
      result "read $namespace/$name back"
    done
  done
  within 60 note drilled "$EPOCHSECONDS"
}

remove_scratch_claims() {
  local found
  found=$(insist own get persistentvolumeclaim scratch --ignore-not-found --output 'jsonpath={.kind} {.spec.volumeName}')
  [[ -n $found ]] || return 0
  [[ -z ${found#* } ]] || within 60 patch_if_present "persistentvolume/${found#* }" '{"spec": {"persistentVolumeReclaimPolicy": "Delete"}}'
  within 120 own delete persistentvolumeclaim scratch --ignore-not-found --timeout 15s
}
