# shellcheck shell=bash
# Applies and prunes one add-on's objects, from a server. The list of what was applied is a ConfigMap, so it
# outlives any one server. A reference is "<namespace> <kind>/<name>".
# Takes: NODE (the add-on), BATCHES, REFERENCES, PROOFS.

# What passes by itself: a CRD, a namespace or a webhook that a chart is still installing, or a busy API server.
PASSING='no matches for kind|could not find the requested resource|namespaces? .* (not found|is being terminated)'
PASSING+='|failed calling webhook|connection refused|was refused|etcdserver:|deadline exceeded|unable to handle'
PASSING+='|Client\.Timeout|i/o timeout|TLS handshake timeout|connection reset|unexpected EOF'

apply_addon() {
  local earlier batch applied=''
  read_inventory
  # Listed before they exist, so that a run cut short leaves nothing unlisted.
  within "$READY_TIMEOUT" write_inventory "${earlier[@]}" "${REFERENCES[@]}"
  for batch in "${BATCHES[@]}"; do apply_batch "$batch"; done
  prune
  within "$READY_TIMEOUT" write_inventory "${REFERENCES[@]}"
  set -- "${PROOFS[@]}"
  while (($# > 0)); do
    progress "waiting for $2" "$4"
    within "$READY_TIMEOUT" holds "$1" "$2" "$3"
    shift 4
  done
}

# A claim outlasts its deletion until its pods have gone, and a volume until its claim has. What is listed first goes last.
prune_storage_last() {
  local earlier all
  read_inventory
  all=$(printf '%s\n' "${earlier[@]}")
  within 60 write_inventory "$(grep ' PersistentVolume/' <<<"$all")" "$(grep ' PersistentVolumeClaim/' <<<"$all")" "$all"
}

refuse_unplanned() {
  progress 'applying objects'
  fail 'this run has not checked what the edit would delete; run pulumi up with no --target or --exclude'
}

read_inventory() {
  local listed
  progress 'reading what is applied' 'the API server does not answer'
  within "$READY_TIMEOUT" kube get --raw /readyz
  listed=$(insist kube get configmap --namespace kube-system "kubestead-$NODE" --ignore-not-found --output 'jsonpath={.data.objects}')
  mapfile -t earlier < <(printf '%s' "$listed")
}

write_inventory() {
  printf '%s\n' "$@" | awk 'NF && !seen[$0]++' |
    kube create configmap --namespace kube-system "kubestead-$NODE" --from-file objects=/dev/stdin --dry-run=client --output json |
    server_side_apply
}

server_side_apply() { kube apply --server-side --force-conflicts --field-manager "kubestead-$NODE" --filename - "$@"; }

# Adds the uids of the objects to `applied`.
apply_batch() {
  local output deadline=$((SECONDS + READY_TIMEOUT)) waited=''
  progress 'applying objects' 'the API server refuses one'
  until output=$(printf '%s' "$1" | server_side_apply --output 'jsonpath={..metadata.uid}' 2>&1); do
    if ((SECONDS >= deadline)) || ! [[ $output =~ $PASSING ]]; then
      printf '%s\n' "$output"
      return 1
    fi
    [[ -n $waited ]] || progress 'waiting for a CRD, namespace or webhook' 'a name is misspelled, or its chart did not install'
    waited=1
    sleep 2
  done
  applied+=$output
}

# Last in, first out: an object goes while its controller and its CRD are still there.
prune() {
  local index reference
  local -A wanted=()
  for reference in "${REFERENCES[@]}"; do wanted[$reference]=1; done
  for ((index = ${#earlier[@]} - 1; index >= 0; index--)); do
    reference=${earlier[index]}
    [[ -n ${wanted[$reference]:-} ]] || delete_object "${reference%% *}" "${reference#* }"
  done
}

delete_object() {
  local uid keep flux_owner
  [[ ! $2 =~ ^Namespace/(default|kube-system|kube-public|kube-node-lease)$ ]] || return 0
  uid=$(insist field "$1" "$2" '{.metadata.uid}')
  # An object outside any namespace may have been applied just now under another reference.
  [[ -n $uid && $applied != *"$uid"* ]] || return 0
  keep=$(insist field "$1" "$2" '{.metadata.annotations.kubestead\.io/keep}')
  flux_owner=$(insist field "$1" "$2" '{.metadata.labels.kustomize\.toolkit\.fluxcd\.io/name}')
  if [[ $keep == true ]]; then
    progress "keeping $2, which is marked to stay"
  elif [[ -n $flux_owner ]]; then
    progress "keeping $2, which Flux has taken over"
  else
    progress "removing $2" 'a finalizer holds it, and its controller does not run'
    within "$READY_TIMEOUT" kube delete --namespace "$1" "$2" --ignore-not-found --wait=false
    within "$READY_TIMEOUT" is_gone "$1" "$2" "$uid"
  fi
}

# field NAMESPACE OBJECT JSONPATH: prints nothing if the object is gone, or its whole kind.
field() {
  local errors status=0
  { errors=$(kube get --namespace "$1" "$2" --ignore-not-found --output "jsonpath=$3" 2>&1 >&5) || status=$?; } 5>&1
  ((status == 0)) || [[ $errors == *"doesn't have a resource type"* || $errors == *'could not find the requested'* ]] ||
    { echo "$errors" >&2 && return 1; }
}

# By uid, since a controller may put another of that name in its place.
is_gone() {
  local uid
  uid=$(field "$1" "$2" '{.metadata.uid}') && [[ $uid != "$3" ]]
}

holds() {
  kube wait --namespace "$1" "$2" --for "$3" --timeout 10s && return
  field "$1" "$2" '{range .status.conditions[*]}{.type}: {.message}{"\n"}{end}'
  sleep 1
  return 1
}
