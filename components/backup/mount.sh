# shellcheck shell=bash disable=SC2034,SC2153,SC2154 # a script's libraries share their variables
# How restic reaches a claim. A mover is a pod in our own namespace that mounts the volume's folder of its node. A holder is
# an idle pod beside the claim, for which the kubelet keeps that folder mounted. So no key ever enters a user's namespace.
# Takes: RESTIC_IMAGE, KUBELET_FOLDER, TRUSTED_CAS, MOVER, which is the text of mover.sh.

# holder_pod NAMESPACE PLACEMENT NAME...: it meets the restricted pod standard, and changes no file's group.
holder_pod() {
  jq --null-input --arg namespace "$1" --argjson placement "$2" --arg image "$RESTIC_IMAGE" --arg helper "$HELPER" '
    ($ARGS.positional | to_entries) as $claims | {cpu: "10m", memory: "16Mi"} as $little |
    {apiVersion: "v1", kind: "Pod", metadata: {$namespace, generateName: "kubestead-holder-", labels: {($helper): "holder"}},
     spec: ($placement + {
      automountServiceAccountToken: false, terminationGracePeriodSeconds: 1,
      securityContext: {runAsNonRoot: true, runAsUser: 65534, seccompProfile: {type: "RuntimeDefault"}},
      volumes: [$claims[] | {name: "v\(.key)", persistentVolumeClaim: {claimName: .value}}],
      containers: [{name: "holder", $image, command: ["/bin/sh", "-c", "trap exit TERM; sleep 99999 & wait"],
        securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: ["ALL"]}},
        resources: {requests: $little, limits: ($little + {cpu: "100m"})},
        volumeMounts: [$claims[] | {name: "v\(.key)", mountPath: "/v\(.key)", readOnly: true}]}]})}' --args "${@:3}"
}

# start_pod JSON: prints it once it runs.
start_pod() {
  local made
  made=$(insist create_json "$1" 'jsonpath={.metadata.namespace} {.metadata.name}') || return
  kube wait --namespace "${made% *}" "pod/${made#* }" --for condition=Ready --request-timeout 0 \
    --timeout "$((READY_TIMEOUT < 300 ? READY_TIMEOUT : 300))s" --output json && return
  kube get events --namespace "${made% *}" --field-selector "involvedObject.name=${made#* }" >&2
  return 1
}

create_json() { kube create --validate=false --filename - --output "${2:-name}" <<<"$1"; }

# start_mover NODE MOUNTS: prints its name. MOUNTS is a list of {mountPath, readOnly, hostPath}.
start_mover() {
  start_pod "$(jq --null-input --arg nodeName "$1" --argjson mounts "$2" --arg namespace "$BACKUP_NAMESPACE" \
    --arg image "$RESTIC_IMAGE" --arg helper "$HELPER" --arg mover "$MOVER" --arg cache "$RESTIC_CACHE" '
    ($mounts + [{mountPath: "/cgroup", hostPath: {path: "/sys/fs/cgroup"}}, {mountPath: ("/work", "/claims"), emptyDir: {}},
      {mountPath: "/cache", hostPath: {path: $cache, type: "DirectoryOrCreate"}}] | to_entries) as $all |
    {apiVersion: "v1", kind: "Pod", metadata: {$namespace, generateName: "mover-", labels: {($helper): "mover"}},
     spec: {$nodeName, hostNetwork: true, dnsPolicy: "Default", automountServiceAccountToken: false,
      tolerations: [{operator: "Exists"}], terminationGracePeriodSeconds: 10,
      volumes: [$all[] | {name: "v\(.key)"} + (.value | del(.mountPath, .readOnly))],
      containers: [{name: "restic", $image, command: ["/bin/sh", "-c", ($mover | gsub("[$]"; "$$")) + "watch_over"],
        securityContext: {runAsUser: 0, seLinuxOptions: {type: "spc_t"}},
        volumeMounts: [$all[] | {name: "v\(.key)"} + (.value | {mountPath, readOnly})]}]}}')" | jq --raw-output .metadata.name
}

# volumes_of NAMESPACE NAME...: prints the list of their PersistentVolumes, with null for a claim that has none.
volumes_of() {
  insist kube get persistentvolumes --output json | jq --arg namespace "$1" '.items as $all | $ARGS.positional | map(. as $name |
    first($all[] | select(.status.phase == "Bound" and (.spec.claimRef | .namespace == $namespace and .name == $name))) // null)' --args "${@:2}"
}

# mount_claims read|write NAMESPACE PLACEMENT NAME[=PATH]...: sets mover and mover_node. The path is /data/<namespace>/<name>
# unless given. PLACEMENT is the part of a pod's spec that says where it may run.
mount_claims() {
  local mode=$1 namespace=$2 placement=$3 volumes holder_uid='' pod mounts
  shift 3
  progress "mounting $namespace/${1%=*}" 'its node may be down, its volume gone, or backup.image out of reach'
  volumes=$(volumes_of "$namespace" "${@%=*}")
  # A folder of local-path needs no holder, and so can be made again on a machine that has lost it.
  mover_node=$(jq --raw-output 'map(select(.metadata.annotations["pv.kubernetes.io/provisioned-by"] == "rancher.io/local-path")
    .spec.nodeAffinity.required.nodeSelectorTerms[0].matchExpressions[0].values[0] // "") | unique | select(length == 1)[0]' <<<"$volumes")
  if [[ -z $mover_node ]]; then
    pod=$(start_pod "$(holder_pod "$namespace" "$placement" "${@%=*}")")
    read -r mover_node holder_uid < <(jq --raw-output '"\(.spec.nodeName) \(.metadata.uid)"' <<<"$pod")
    volumes=$(volumes_of "$namespace" "${@%=*}")
  fi
  [[ $(insist kube get node "$mover_node" --ignore-not-found --output 'jsonpath={.status.conditions[?(@.type=="Ready")].status}') == True ]] ||
    fail "its node $mover_node is not Ready"
  mounts=$(jq --arg mode "$mode" --arg namespace "$namespace" --arg uid "$holder_uid" --arg kubelet "$KUBELET_FOLDER" '
    [., $ARGS.positional] | transpose | map(.[0].spec as $spec | (.[1] / "=") as [$name, $path] |
      ($spec | keys | map(select(IN("csi", "nfs", "iscsi", "fc", "local")))[0] | if . == "local" then "local-volume" else . end) as $plugin |
      {mountPath: ($path // "/data/\($namespace)/\($name)"), readOnly: ($mode == "read"), hostPath: {
        type: (if $uid == "" and $mode == "write" then "DirectoryOrCreate" else "Directory" end),
        path: (if $uid == "" or $spec.hostPath then ($spec.hostPath // $spec.local).path
          else "\($kubelet)/pods/\($uid)/volumes/kubernetes.io~\($plugin)/\(.[0].metadata.name)\(if $spec.csi then "/mount" else "" end)" end)}})' \
    --args "$@" <<<"$volumes")
  mover=$(start_mover "$mover_node" "$mounts")
}

# The movers first: a disk must not be unplugged under one.
unmount_claims() {
  local kind
  for kind in mover holder; do
    within 60 kube delete pods --all-namespaces --selector "$HELPER=$kind" --wait=false
    [[ $kind != mover ]] || within 20 has_no_running_mover || true
  done
}

has_no_running_mover() {
  [[ -z $(own get pods --selector "$HELPER=mover" --field-selector status.phase=Running --output name) ]]
}

# in_mover POD COMMAND...: a function of mover.sh. The secrets go by stdin, so no object and no process list shows them.
in_mover() {
  {
    printf '%s\n' "$MOVER"
    printf "export %s\n" "$(in_quotes "${RESTIC_ENVIRONMENT[@]}")"
    printf 'take_cas %s\n' "$(in_quotes "$TRUSTED_CAS")"
    printf '%s </dev/null\n' "$(in_quotes "${@:2}")"
  } | own exec --stdin --request-timeout 0 "$1" -- /bin/sh -e -s 3>&- 4>&-
}

in_quotes() {
  local word
  for word; do printf "'%s' " "${word//\'/\'\\\'\'}"; done
}

# Copies restic's output to the log, and its lines of progress to whoever waits.
show_progress() {
  local line
  while IFS= read -r line; do
    if [[ $line == '['*:*']'* ]]; then echo "$NODE: $activity $line" >&3 || true; else echo "$line"; fi
  done
}
