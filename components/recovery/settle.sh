# shellcheck shell=bash disable=SC2034,SC2153,SC2154 # a script's libraries share their variables
# Brings restored objects in line with the machines and disks that there are, before any kubelet sees them.
# Takes: OTHER_SERVERS, NEW_SERVERS, KNOWN_NODES, DISKS, UNSEEN, FILLS_CLAIMS, DONE, RECOVERED.

# No answer of the API leaves this machine, or reaches a pod. A reboot forgets it.
CLOSED_API=(priority 6443 ipproto tcp sport 6443 prohibit)
# No webhook can answer yet, and some would refuse every change.
WITHOUT_WEBHOOKS=disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook

settle() {
  take_lock
  ip rule add "${CLOSED_API[@]}" 2>/dev/null || [[ -n $(ip rule show priority 6443) ]]
  start_without_kubelet "$WITHOUT_WEBHOOKS"
  progress 'waiting for the restored API'
  within "$READY_TIMEOUT" kube get --raw /readyz
  refuse_second_cluster
  ((!FILLS_CLAIMS)) || hold_claims
  progress 'clearing away what is no longer there'
  [[ $ORIGIN == survivor ]] || forget_volumes
  remove_ghosts
  doubt_other_nodes
  within 60 kube annotate namespace kube-system --overwrite "kubestead.io/recoveries=$DONE"
  start_kubelet
  put_file "$STATE/recovered" 0600 "$RECOVERED"
  mark_as_member
  write_state restoring ''
  while ip rule delete "${CLOSED_API[@]}" 2>/dev/null; do :; done
  rm -rf "$RESTORE_FOLDER"
  print_recovered
}

node_addresses() {
  insist kube get nodes "$@" --output \
    'jsonpath={range .items[*]}{.metadata.name} {.status.addresses[?(@.type=="InternalIP")].address}{"\n"}{end}'
}

# This stack's other servers are halted, so whoever has a certificate of this CA is another stack's.
refuse_second_cluster() {
  local servers name address
  progress 'making sure that this cluster lives nowhere else'
  servers=$(node_addresses --selector node-role.kubernetes.io/control-plane)
  cluster_ca | base64 --decode >"$RESTORE_FOLDER/ca.crt"
  while read -r name address _; do
    [[ -n $address && -z $(ip -oneline address show to "$address") ]] || continue
    curl --silent --max-time 3 --cacert "$RESTORE_FOLDER/ca.crt" --output /dev/null "https://$address:6443/readyz" || continue
    stop_server
    fail "it answers at $address, and etcd is never restored beside it. For a copy, use copyFrom; otherwise delete its VMs first"
  done <<<"$servers"
}

# After a restore any volume may be empty. A survivor has lost only those of the servers that are new.
hold_claims() {
  local claims namespaces namespace names
  progress 'holding the claims until their data is back'
  claims=$(insist kube get persistentvolumes --output json | jq --raw-output --arg origin "$ORIGIN" --arg own "$BACKUP_NAMESPACE" '.items[] |
    select(.status.phase == "Bound" and .spec.claimRef.namespace != $own) |
    select($origin != "survivor" or any(.spec.nodeAffinity.required.nodeSelectorTerms[]?.matchExpressions[]?;
      .key == "kubernetes.io/hostname" and .operator == "In" and .values - $ARGS.positional == [])) |
    .spec.claimRef | "\(.namespace)/\(.name)"' --args "${NEW_SERVERS[@]}")
  make_own_namespace
  # The snapshot was taken in the middle of a backup.
  within 60 own delete lease turn --ignore-not-found
  [[ $(noted state) != running ]] || within 60 note state whole
  [[ -n $claims ]] || return 0
  # shellcheck disable=SC2086 # a list of names
  hold recovery $claims
  within 60 is_refused recovery "${claims%%$'\n'*}"
  namespaces=$(cut -d / -f 1 <<<"$claims" | sort --unique)
  for namespace in $namespaces; do
    mapfile -t names < <(sed -n "s|^$namespace/||p" <<<"$claims")
    within 60 force_users_out "$namespace" "${names[@]}"
  done
}

# No kubelet can confirm their end.
force_users_out() {
  delete_users "$@" && return
  users_of "$@" | jq --raw-output '.[] | select(.metadata.deletionTimestamp).metadata.name' |
    xargs --no-run-if-empty echo | { read -ra pods && kube delete pods --namespace "$1" --force --wait=false "${pods[@]}"; }
  return 1
}

# Every disk has been unplugged. A volume whose disk is gone goes too, so that its claim is made again.
forget_volumes() {
  local listing name node driver handle host storage disk
  listing=$(insist kube get volumeattachments --output 'jsonpath={range .items[*]}{.metadata.name} {.spec.nodeName} {.spec.attacher}{"\n"}{end}')
  while read -r name node driver; do
    [[ $driver == "$VOLUME_DRIVER" ]] || continue
    remove_at_once "volumeattachment/$name"
    kube patch node "$node" --subresource status --type merge --patch '{"status":{"volumesAttached":null,"volumesInUse":null}}' || true
  done <<<"$listing"
  ((FILLS_CLAIMS)) || return 0
  listing=$(insist kube get persistentvolumes --output 'jsonpath={range .items[*]}{.metadata.name} {.spec.csi.driver} {.spec.csi.volumeHandle}{"\n"}{end}')
  while read -r name driver handle; do
    IFS=/ read -r _ host storage disk <<<"$handle"
    [[ $driver == "$VOLUME_DRIVER" && " ${DISKS[*]} " != *" $storage:$disk "* ]] || continue
    [[ " ${UNSEEN[*]} " != *" $host/$storage "* && " ${UNSEEN[*]} " != *" $host/* "* ]] || continue
    within 60 patch_if_present "persistentvolume/$name" '{"spec": {"persistentVolumeReclaimPolicy": "Retain"}}'
    remove_at_once "persistentvolume/$name"
  done <<<"$listing"
}

remove_at_once() {
  within 60 kube delete "$1" --ignore-not-found --wait=false
  within 60 patch_if_present "$1" '{"metadata": {"finalizers": null}}'
}

# A ghost is a Node that is not in the settings, has no VM, and whose kubelet does not answer under its name.
remove_ghosts() {
  local nodes name address
  nodes=$(node_addresses)
  while read -r name address _; do
    [[ -n $name && " ${KNOWN_NODES[*]} " != *" $name "* ]] || continue
    [[ ! $(curl --insecure --verbose --max-time 3 "https://$address:10250" 2>&1) =~ subject:[^$'\n']*CN\ ?=\ ?"$name"([^a-z0-9.-]|$) ]] || continue
    within 60 kube delete node "$name" --ignore-not-found --wait=false
    within 60 kube delete pods --all-namespaces --field-selector "spec.nodeName=$name" --force --wait=false
  done <<<"$nodes"
  # kubeadm finds etcd's members by their pods.
  for name in "${OTHER_SERVERS[@]}"; do
    within 60 kube delete pods --namespace kube-system --selector tier=control-plane --field-selector "spec.nodeName=$name" --force --wait=false
  done
}
