# shellcheck shell=bash disable=SC2034,SC2153,SC2154 # a script's libraries share their variables
# After a recovery, or in a copy: gives each held claim that is empty its data, and lets its pods start.
# The hold is the list of what is left to do.
# Takes: RESTORES, IS_COPY; IS_LAST, without which a claim whose class is missing is left for later.

FILLING=kubestead.io/filling

fill_claims() {
  local line words names name claim waiting failures
  ((!IS_COPY)) || hold_copied_claims
  waiting=$(held recovery)
  [[ -n $waiting ]] || return 0
  begin_turn
  touch "$work/failures"
  for line in "${RESTORES[@]}"; do
    read -ra words <<<"$line"
    names=()
    for name in "${words[@]:2}"; do [[ " $waiting " != *" ${words[1]}/$name "* ]] || names+=("$name"); done
    ((${#names[@]} == 0)) || attempt fill_group "${words[@]:0:2}" "${names[@]}"
  done
  for claim in $waiting; do
    printf '%s \n' "${RESTORES[@]}" | grep -E "^[^ ]+ ${claim%/*} (.* )?${claim#*/} " >/dev/null || attempt start_empty "${claim%/*}" "${claim#*/}"
  done
  failures=$(<"$work/failures")
  [[ -n $failures ]] || return 0
  progress 'bringing the data back'
  fail "${failures//$'\n'/; }. Their pods wait until the next pulumi up, or a kubestead restore, succeeds"
}

# Once in the cluster's life.
hold_copied_claims() {
  local line words name claims=() is_held
  is_held=$(insist kube get namespace kube-system --output 'jsonpath={.metadata.annotations.kubestead\.io/copied}')
  [[ -z $is_held ]] || return 0
  for line in "${RESTORES[@]}"; do
    read -ra words <<<"$line"
    for name in "${words[@]:2}"; do claims+=("${words[1]}/$name"); done
  done
  hold recovery "${claims[@]}"
  within 60 kube annotate namespace kube-system --overwrite kubestead.io/copied=true
}

# fill_group SNAPSHOT NAMESPACE NAME...
fill_group() {
  local snapshot=$1 namespace=$2 names=("${@:3}") placement empty begun name due=()
  read_descriptions "$@"
  has_classes || { ((!IS_LAST)) && return; } || {
    progress "waiting for the storage class of $namespace/$3" 'the cluster has none of that name'
    within "$READY_TIMEOUT" has_classes
  }
  make_namespace
  stop_users recovery "${@:2}"
  remake_lost_claims "${@:2}"
  mount_claims write "$namespace" "$placement" "${names[@]}"
  empty=$(in_mover "$mover" print_empty "${names[@]/#//data/$namespace/}")
  begun=$(insist kube get persistentvolumeclaims --namespace "$namespace" --output \
    "jsonpath={.items[?(@.metadata.annotations.${FILLING//./\\.})].metadata.name}")
  for name in "${names[@]}"; do
    [[ " ${empty//$'\n'/ } $begun " != *[\ /]"$name "* ]] || due+=("$name")
  done
  if ((${#due[@]} > 0)); then
    progress "restoring $namespace/${due[0]}" 'restic failed; if a pack is damaged, run kubestead restore with --at'
    within 60 kube annotate persistentvolumeclaims --namespace "$namespace" "${due[@]}" --overwrite "$FILLING=true"
    fill "$snapshot" "$namespace" "${due[@]}"
  fi
  unmount_claims
  end_recovery_of "${@:2}"
}

# end_recovery_of NAMESPACE NAME...
end_recovery_of() {
  local names=("${@:2}")
  within 60 kube annotate persistentvolumeclaims --namespace "$1" "${names[@]}" "$FILLING-"
  release recovery "${names[@]/#/$1/}"
}

# Of the claims in $work/claims. One that is bound needs none.
has_classes() {
  local file class
  for file in "$work"/claims/*; do
    class=$(jq --raw-output '.items[1].spec.storageClassName // empty' "$file")
    [[ -z $class || $(jq '.items[1]' "$file" | kube get --filename - --ignore-not-found --output 'jsonpath={.status.phase}') == Bound ]] ||
      kube get storageclass "$class" || return
  done
}

# start_empty NAMESPACE NAME: for a claim that no backup holds.
start_empty() {
  local claim lost
  progress "checking $1/$2, which is in no backup"
  claim=$(insist kube get persistentvolumeclaim --namespace "$1" "$2" --ignore-not-found --output json)
  lost=$(lost_claims "$@")
  if [[ -n $claim && -n $lost ]]; then
    mkdir -p "$work/claims"
    descriptions_of "$(jq '{claims: [{claim: .}]}' <<<"$claim")" | tail -n 1 >"$work/claims/$2"
    remake_lost_claims "$@"
  elif [[ $(volumes_of "$@") == *'"rancher.io/local-path"'* ]]; then
    # Its node may be a new machine of the same name, which lacks the folder.
    mount_claims write "$1" '{}' "$2"
    in_mover "$mover" open_if_new "/data/$1/$2"
  fi
  release recovery "$1/$2"
}
