# shellcheck shell=bash disable=SC2153,SC2154 # a script's libraries share their variables
# One backup: etcd, then each claim, then the record that says which snapshots belong together.
# Takes: CLAIM_RULES, MAX_PAUSE, FACTS, PING.

# Every server's timer fires, and one of them does the work. The others stand by, in case it dies.
back_up_on_schedule() {
  local due=$((EPOCHSECONDS - 30)) began
  within 300 kube get --raw /readyz
  begin_turn
  began=$(noted began)
  ((${began:-0} >= due && !took_over)) || save_all
}

back_up() {
  begin_turn
  save_all
}

save_all() {
  local group tags=() failures kind=whole
  within 60 note began "$EPOCHSECONDS"
  within 60 note state running
  progress 'checking the claims'
  [[ -z $(held recovery) ]] || fail 'a recovery has yet to bring their data back; run pulumi up'
  open_repository
  name_run
  # Before the claims are listed, so that every claim in it has its data.
  progress 'taking a snapshot of etcd' "check the server's disk space"
  mkdir "$work/record"
  export_cluster "$work/record"
  progress 'listing the claims'
  restic snapshots --json --tag "of:$cluster" >"$work/snapshots"
  group_claims >"$work/groups"
  touch "$work/failures" "$work/tags"
  while read -r group; do
    attempt save_group "$group" </dev/null
    [[ $group != *'"stop":true'* ]] || release backup
  done <"$work/groups"

  failures=$(<"$work/failures")
  [[ -z $failures ]] || kind=partial
  mapfile -t tags <"$work/tags"
  write_record "kind:$kind" "${tags[@]}"
  [[ -z $failures ]] || { progress "saving the claims of $run" && fail "${failures//$'\n'/; }"; }
  keep_up_repository
  within 60 note state whole
  result "saved $run"
  [[ -z $PING ]] || send_ping || result 'backup.ping did not answer'
}

# Prints a line for each set of claims that one pod mounts. They are saved at one instant, since a database may span them.
group_claims() {
  insist kube get namespaces,nodes,persistentvolumeclaims,pods --all-namespaces --output json |
    jq --compact-output --argjson rules "$CLAIM_RULES" --arg helper "$HELPER" '
      .items | group_by(.kind) | map({key: .[0].kind, value: .}) | from_entries | . as $all |
      (.Namespace | INDEX(.metadata.name)) as $namespaces |
      ([.Node[] | select(any(.status.conditions[]?; .type == "Ready" and .status == "True")) | .spec.taints[]? | {key, operator: "Exists"}] | unique) as $taints |
      ([.Pod[]? | select(.spec.nodeName and (.status.phase | IN("Running", "Pending")) and (.metadata.labels[$helper] | not)) | . as $pod |
        .spec.volumes[]?.persistentVolumeClaim // empty | {key: "\($pod.metadata.namespace)/\(.claimName)", value: $pod}] | from_entries) as $users |
      [.PersistentVolumeClaim[]? | select((.status.phase | IN("Bound", "Lost")) and (.metadata.labels[$helper] | not)) |
        select(.metadata.ownerReferences[0].kind != "Pod") |
        "\(.metadata.namespace)/\(.metadata.name)" as $id |
        {name: .metadata.name, claim: ., user: $users[$id], rule: ([$rules[] | select(. as $it | $id | test($it.regex)) | .rule] + [{freeze: true}])[0]} | select(.rule)] |
      group_by([.claim.metadata.namespace, .user.metadata.uid // .name])[] | .[0].user as $user |
      {namespace: $namespaces[.[0].claim.metadata.namespace], pod: $user, claims: map(del(.user)),
       placement: (if $user then {nodeName: $user.spec.nodeName, tolerations: [{operator: "Exists"}]} else {tolerations: $taints} end)}'
}

# attempt COMMAND...: one set of claims that fails does not keep the others from their turn.
attempt() {
  set +e
  (
    set -e
    trap '(($? == 0)) || echo "$activity: $likely_cause" >>"$work/failures"' EXIT
    "$@"
  )
  set -e
  unmount_claims
}

has_claim_that() { jq --exit-status "any(.claims[]; $2)" <<<"$1" >/dev/null; }

save_group() {
  local group=$1 namespace names paths placement is_stopped=0 snapshot name
  read -r namespace names < <(jq --raw-output '[.namespace.metadata.name, .claims[].name] | join(" ")' <<<"$group")
  read -ra names <<<"$names"
  paths=("${names[@]/#//data/$namespace/}" "/claims/$namespace")
  placement=$(jq .placement <<<"$group")
  progress "checking $namespace/${names[0]}"
  ! has_claim_that "$group" '.claim.spec.volumeMode == "Block"' || fail 'a block device has no files; leave it out under backup.claims'
  [[ " $(held restore) " != *" $namespace/${names[0]} "* ]] || fail 'its restore has stopped half-way; run that again'
  run_commands_before "$group"
  if has_claim_that "$group" '.claim.spec.accessModes == ["ReadWriteOncePod"]' && [[ $placement == *nodeName* ]]; then
    has_claim_that "$group" .rule.stop || fail 'only one pod may mount it; give it stop: true under backup.claims'
    stop_users backup "$namespace" "${names[@]}"
    is_stopped=1
  fi
  mount_claims read "$namespace" "$placement" "${names[@]}"
  describe_claims "$group"
  note_empty_claims "$group" "$namespace" "${names[@]}"

  if ((!is_stopped)); then
    progress "saving $namespace/${names[0]}" 'restic failed; see the log'
    live_pass "${paths[@]}"
    ! has_claim_that "$group" .rule.stop || stop_users backup "$namespace" "${names[@]}"
  fi
  progress "saving $namespace/${names[0]} at one instant"
  if has_claim_that "$group" '.rule.freeze'; then
    last_pass "$namespace" "${names[*]}" "${paths[@]}" || last_pass "$namespace" "${names[*]}" "${paths[@]}" ||
      fail "twice a file could not be read, a pod restarted, or the pass took over $MAX_PAUSE s; raise backup.maxPause, or set stop: true"
  else
    last_pass "$namespace" '' "${paths[@]}" || fail 'a file could not be read'
  fi
  for name in "${names[@]}"; do echo "claim:$namespace/$name=$snapshot" >>"$work/tags"; done
}

run_commands_before() {
  local namespace pod container command name
  while IFS= read -r -d '' name && IFS= read -r -d '' container && IFS= read -r -d '' command; do
    read -r namespace pod < <(jq --raw-output '.pod.metadata | "\(.namespace) \(.name)"' <<<"$1")
    progress "running the command before $namespace/$name" 'it failed; see the log'
    kube exec --stdin --request-timeout 0 --namespace "$namespace" "$pod" --container "$container" -- /bin/sh -s \
      <<<"eval $(in_quotes "$command") </dev/null" 3>&- 4>&-
  done < <(jq --join-output '.pod as $pod | select($pod) | .claims[] | select(.rule.before) | . as $it |
    [$pod.spec.volumes[] | select(.persistentVolumeClaim.claimName == $it.name).name] as $volumes |
    (first($pod.spec.containers[] | select(any(.volumeMounts[]?; .name | IN($volumes[])))) // $pod.spec.containers[0]).name as $container |
    (.name, $container, .rule.before) | ., "\u0000"' <<<"$1")
}

describe_claims() {
  local files
  mapfile -t files < <(descriptions_of "$1")
  in_mover "$mover" put_files "${files[@]}"
}

# Prints a path and a content for each claim: what makes it and its namespace again, and where its pod may run.
descriptions_of() {
  jq --raw-output '
    def own: with_entries(select(.key | test("^(pv|volume|volume[.]beta|kubectl)[.]kubernetes[.]io/|^kubestead[.]io/(placement|filling)") | not));
    def described: {apiVersion, kind, metadata: (.metadata | {name, namespace, labels, annotations: (.annotations // {} | own)})};
    (.namespace | described) as $namespace |
    (.pod.spec // {} | {nodeName, nodeSelector, tolerations, affinity: {nodeAffinity: .affinity.nodeAffinity}} | tojson) as $placement |
    .claims[].claim | "/claims/\(.metadata.namespace)/\(.metadata.name).yaml",
    ({apiVersion: "v1", kind: "List", items: [$namespace,
      (described | .metadata.annotations["kubestead.io/placement"] = $placement) + {spec: (.spec | del(.volumeName, .dataSource, .dataSourceRef))}]} | tojson)' <<<"$1"
}

# An empty copy must not push the good ones out.
note_empty_claims() {
  local folders folder claim names=("${@:3}")
  progress "looking at $2/$3"
  folders=$(in_mover "$mover" print_empty "${names[@]/#//data/$2/}")
  for folder in $folders; do
    claim=${folder#/data/}
    if had_files "$claim" && ! has_claim_that "$1" ".name == \"${claim#*/}\" and .rule.mayBeEmpty"; then
      progress "saving $claim"
      fail 'it had files, and now has none; restore it, or give it mayBeEmpty: true under backup.claims'
    fi
    echo "empty:$claim" >>"$work/tags"
  done
}

had_files() {
  jq --exit-status --arg claim "$1" 'map(.tags | select(any(startswith("claim:\($claim)=")))) | last | . and (any(. == "empty:\($claim)") | not)' \
    "$work/snapshots" >/dev/null
}

# It carries the bulk while the pods run. Files may come and go meanwhile, which is status 3.
live_pass() {
  local status=0
  in_mover "$mover" restic backup "${labelled[@]}" --tag live-pass "$@" 2>&1 | show_progress || status=$?
  ((status == 0 || status == 3))
}

# writers_of NAMESPACE NAME...: prints a node and its containers' ids on each line.
writers_of() {
  users_of "$@" | jq --raw-output '[.[] | . as $pod |
    [.spec.volumes[] | select(.persistentVolumeClaim | (.claimName | IN($ARGS.positional[])) and (.readOnly | not)).name] as $volumes |
    [.spec | (.containers + .initContainers + .ephemeralContainers)[] | select(any(.volumeMounts[]?; (.name | IN($volumes[])) and (.readOnly | not))).name] as $names |
    .status | (.containerStatuses + .initContainerStatuses + .ephemeralContainerStatuses)[]? | select(.state.running and (.name | IN($names[]))) |
    {node: $pod.spec.nodeName, id: (.containerID | sub(".*//"; ""))}] | group_by(.node)[] | [.[0].node, .[].id] | join(" ")' --args "${@:2}"
}

# last_pass NAMESPACE NAMES PATH...: sets snapshot. It runs as a condition, so each line has to check for itself.
last_pass() {
  local claims writers node ids here='' helper helpers=() status=0 pause
  read -ra claims <<<"$2"
  writers=$(writers_of "$1" "${claims[@]}") || return
  # A shared volume has writers on other nodes too.
  while read -r node ids; do
    if [[ $node == "$mover_node" ]]; then here=$ids; elif [[ -n $node ]]; then helpers+=("$(start_mover "$node" '[]') $ids"); fi
  done <<<"$writers"
  for helper in "${helpers[@]}"; do
    # shellcheck disable=SC2086 # a list of ids
    in_mover "${helper%% *}" freeze $((MAX_PAUSE + 10)) ${helper#* } || status=1
  done
  ((status != 0)) || in_mover "$mover" frozen_pass "$MAX_PAUSE" "$here" "${labelled[@]}" "${@:3}" 2>&1 | tee "$work/pass" | show_progress || status=1
  for helper in "${helpers[@]}"; do in_mover "${helper%% *}" thaw_if_still_frozen || status=1; done
  # The mover may have been killed. A new one begins with a thaw.
  ((status == 0)) || while read -r node ids; do [[ -z $node ]] || start_mover "$node" '[]' >/dev/null </dev/null; done <<<"$writers"
  ((status == 0)) && [[ $(writers_of "$1" "${claims[@]}") == "$writers" ]] || return 1
  snapshot=$(sed -n 's/^snapshot \([0-9a-f]*\) saved$/\1/p' "$work/pass")
  pause=$(sed -n 's/^paused //p' "$work/pass")
  [[ -z $writers ]] || result "froze the pods of $1/${claims[0]} for $pause s"
  [[ -n $snapshot ]]
}

write_record() {
  local version addresses taken recoveries
  progress 'saving etcd' 'restic failed; see the log'
  version=$(insist kube get --raw /version | jq --raw-output .gitVersion)
  addresses=$(insist kube get nodes --selector node-role.kubernetes.io/control-plane --output \
    'jsonpath={.items[*].status.addresses[?(@.type=="InternalIP")].address}')
  taken=$(insist kube get nodes,services --all-namespaces --output \
    'jsonpath={.items[*].status.addresses[?(@.type=="InternalIP")].address} {.items[*].status.loadBalancer.ingress[*].ip}')
  recoveries=$(insist recoveries_done)
  jq --arg addresses "$addresses" --arg taken "$taken $(read_state api-address)" --arg ca "$(cluster_ca)" --arg recoveries "$recoveries" '
    def ipv4: [scan("[0-9]+(?:[.][0-9]+){3}")];
    . + {addresses: ($addresses | ipv4), taken: ($taken | ipv4), ca: ($ca | @base64d), done: [$recoveries | scan("[^ ]+")]}' <<<"$FACTS" >"$work/record/cluster.json"
  # Under one name, so that restic shows the same path every time.
  rm -rf "$STATE/cluster"
  mv "$work/record" "$STATE/cluster"
  (cd "$STATE/cluster" && restic backup "${labelled[@]}" --tag "version:$version" "${@/#/--tag=}" .)
  rm -rf "$STATE/cluster"
}

cluster_ca() { kube config view --raw --output 'jsonpath={.clusters[0].cluster.certificate-authority-data}'; }

recoveries_done() { kube get namespace kube-system --output 'jsonpath={.metadata.annotations.kubestead\.io/recoveries}'; }

send_ping() (
  export "${RESTIC_ENVIRONMENT[@]}"
  curl --fail --silent --globoff --max-time 10 --retry 3 --output /dev/null --config - <<<"url = \"${PING//\\/%5C}\""
)
