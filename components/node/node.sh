# shellcheck shell=bash
# A node's life in the cluster. The distribution supplies the functions in distribution/contract.ts.
# Takes: ROLE, REVISION, DISRUPTION, VERSION, NODE_FILES, CERTIFICATE_PERIOD, PEERS, MAY_START_EMPTY, RESTORE,
# SNAPSHOT_FOLDER, IS_LAST_SERVER.

is_member() { [[ -n $(read_state joined) ]]; }

# The only step that may start a cluster. It prints the workers' token last.
bootstrap() {
  take_lock
  if [[ -n $RESTORE && $RESTORE != "$(read_state restored)" ]]; then
    progress "restoring $RESTORE"
    if is_member || find_peer; then
      fail 'a server of this cluster still holds its data; delete all server VMs first, or remove controlPlane.restore'
    fi
    install_node
    restore_cluster
    write_state restored "$RESTORE"
    rm -rf "$SNAPSHOT_FOLDER"
  elif ! is_member && [[ -z $RESTORE ]]; then
    progress 'starting the cluster'
    [[ $MAY_START_EMPTY == 1 ]] || fail 'this server is new; set controlPlane.restore again, or destroy the stack'
    install_node
    start_cluster
  fi
  is_member || write_state joined "$REVISION"
  print_node_token
}

# A destroy that stopped half-way can leave one server of several, and its etcd then waits for the others for ever.
regain_majority() {
  take_lock
  [[ $IS_LAST_SERVER == 1 ]] && is_member || return 0
  progress 'checking whether etcd has lost its majority'
  if within 20 kube get --raw /readyz || find_peer; then return 0; fi
  install_node
  shrink_etcd_to_this_server
}

# Prints the revision that the node joined with, so that the roll knows whether anything is left to do.
join() {
  take_lock
  if ! is_member; then
    if [[ $ROLE == server ]]; then
      progress 'looking for a server to join'
      within 20 find_peer || fail "no other server answers, and kubestead never starts an empty cluster over a lost \
one; bring a server back, set controlPlane.restore, or destroy the stack"
    fi
    install_node
    if [[ $ROLE == server ]]; then join_as_server "$(find_peer)"; else join_as_worker; fi
    write_state disruption "$DISRUPTION"
    write_state joined "$REVISION"
  fi
  finish
  result "$(read_state joined)"
}

# What a clone of the template runs at its first boot.
join_as_clone() {
  set_up_guest
  write_drop_ins
  download_release
  join
}

converge() {
  take_lock
  set_up_guest
  install_node
  if [[ -n $(read_state restart) ]] || has_missed_a_restore; then restart_node; fi
  write_state disruption "$DISRUPTION"
  finish
  forget_other_releases
  result "$RANDOM$RANDOM"
}

# A restore turns etcd's revision back. A kubelet that has seen a later one hears of no change until it restarts.
has_missed_a_restore() {
  local path='{.status.conditions[?(@.type=="Ready")].reason}'
  [[ $ROLE == worker && $(insist kube_as_node get node "$NODE" --output "jsonpath=$path") == Restored ]]
}

# The need to restart is recorded before each change, so that a run cut short still ends in a restart.
install_node() {
  progress "installing $VERSION"
  if [[ "$VERSION $CERTIFICATE_PERIOD" != "$(read_state installed)" ]]; then write_state restart 1; fi
  set -- "${NODE_FILES[@]}"
  while (($# > 0)); do
    file_holds "$1" "$3" || {
      has_taken_this_edit || write_state restart 1
      put_file "$1" "$2" "$3"
    }
    shift 3
  done
  install_release
  is_member || write_state certificates "$CERTIFICATE_PERIOD"
  write_state installed "$VERSION $CERTIFICATE_PERIOD"
}

# Then the node has not been drained, and a file that differs all the same waits for its next restart.
has_taken_this_edit() {
  local taken
  taken=$(read_state disruption)
  # A node from state format 1 has no such state file.
  if [[ -z $taken ]] && is_member; then
    taken=$(kube_as_node get node "$NODE" --output 'jsonpath={.metadata.annotations.kubestead\.io/disruption}') || true
  fi
  [[ $taken == "$DISRUPTION" ]]
}

finish() {
  progress 'waiting for Ready' 'the kubelet or the pod network did not come up' "$(service_name)"
  within "$READY_TIMEOUT" is_ready
  write_state restart ''
  if [[ $ROLE == server ]]; then hold_api_address; fi
  run_after_join
}

# The boot id tells this boot's report from one left by an earlier boot or an earlier machine of this name.
is_ready() {
  local seen
  [[ $ROLE != server ]] || kube get --raw /readyz || return
  seen=$(kube_as_node get node "$NODE" --output \
    'jsonpath={.status.conditions[?(@.type=="Ready")].status} {.status.nodeInfo.kubeletVersion} {.status.nodeInfo.bootID}')
  echo "Ready, version and boot id: $seen"
  [[ $seen == "True $VERSION $(</proc/sys/kernel/random/boot_id)" ]]
}

# A server answers 503 until its API is up, and 401 to a stranger after that. One that is up is the better guide.
find_peer() {
  local peer status starting=''
  for peer in "${PEERS[@]}"; do
    status=$(curl --insecure --silent --max-time 3 --output /dev/null --write-out '%{http_code}' \
      "https://$peer:6443/readyz") || continue
    if [[ $status == 5* ]]; then starting=$peer; else echo "$peer" && return; fi
  done
  [[ -n $starting ]] && echo "$starting"
}
