# shellcheck shell=bash
# A node's life in the cluster. The distribution supplies the functions in distribution/contract.ts.
# Takes: ROLE, VERSION, NODE_FILES, PEERS.
# For an edit: APPLIED, IS_RESTART_PENDING, IS_READY, ENDED_BOOT, WAS_CUT_OFF.

is_member() { [[ -n $(read_state joined) ]]; }

# The only step that may start a cluster. It prints the workers' token last.
bootstrap() {
  is_member || prepare
  take_lock
  if ! is_member; then
    progress 'starting the cluster'
    ! find_peer || fail 'a cluster answers at the address of another server already'
    install_node
    start_cluster
  fi
  is_member || mark_as_member
  print_node_token
}

mark_as_member() {
  rm -f "$STATE"/{halted,restarts-for}
  write_state restart ''
  write_state joined 1
}

# A destroy that stopped half-way can leave one server of several, and its etcd then waits for the others for ever.
regain_majority() {
  take_lock
  progress 'checking whether etcd has lost its majority'
  if within 20 kube get --raw /readyz || find_peer; then return 0; fi
  write_drop_ins
  install_node
  shrink_etcd_to_this_server
  doubt_other_nodes
  write_state restart ''
}

# The data remembers every node as Ready. Each live kubelet has to say so again.
doubt_other_nodes() {
  local other others
  others=$(insist kube get nodes --output name --field-selector "metadata.name!=$NODE")
  for other in $others; do within 60 doubt_node "$other"; done
}

# One that was deleted a moment ago may go at any time.
doubt_node() {
  kube patch "$1" --subresource status --patch '{"status":{"conditions":[{"type":"Ready","status":"Unknown","reason":"Restored"}]}}' ||
    [[ $(kube get "$1" 2>&1) == *NotFound* ]]
}

# The settings may have changed since the machine was prepared, or since a first try that got far.
join_as_fixed_node() {
  prepare
  join
  [[ $ROLE != server ]] || set_up_backup
  record_applied
}

join() {
  take_lock
  if is_member; then
    install_node
    restart_if_owed
  elif [[ $ROLE == server ]]; then
    progress 'looking for a server to join'
    within 20 find_peer || fail 'no other server answers'
    install_node
    join_as_server "$(find_peer)"
    mark_as_member
  else
    install_node
    join_as_worker
    mark_as_member
  fi
  finish
}

# For a server that etcd has let go. Its data can never be used again, so it joins as a new one.
forget_membership() {
  take_lock
  progress 'putting its outdated copy of etcd aside'
  put_etcd_aside
  write_state applied ''
  write_state joined ''
}

# No drain has come before this, so a file that differs waits for the node's next restart.
update_node() {
  take_lock
  set_up_guest
  # A command may have rebooted it, and the next node must wait for this one.
  [[ $WAS_CUT_OFF$IS_READY != 11 ]] || await_ready
  write_drop_ins
  if [[ $IS_RESTART_PENDING == 0 ]]; then
    write_node_files :
    install_release
    if [[ $ROLE == server && $IS_READY == 1 ]]; then hold_api_address; fi
  fi
  run_after_join
  [[ $ROLE != server ]] || set_up_backup
  record_applied
}

roll_node() {
  take_lock
  [[ $(</proc/sys/kernel/random/boot_id) != "$ENDED_BOOT" ]] || fail 'it has the same boot id as before its reboot'
  expect_reboots
  [[ $ROLE != server ]] || check_server_token
  [[ $IS_RESTART_PENDING == 0 ]] || owe_restart
  set_up_cards
  set_up_guest
  write_drop_ins
  install_node
  restart_if_owed
  finish
  [[ $ROLE != server ]] || set_up_backup
  record_applied
  forget_other_releases
}

record_applied() {
  take_lock
  put_file "$STATE/applied" 0600 "$APPLIED"
  sync "$STATE/applied"
}

# Recorded before each change, so that a run cut short still ends in a restart.
owe_restart() { write_state restart 1; }

restart_if_owed() { [[ -z $(read_state restart) ]] || restart_node; }

install_node() {
  progress "installing $VERSION"
  [[ $VERSION == "$(installed_version)" ]] || owe_restart
  write_node_files owe_restart
  install_release
  write_state installed "$VERSION"
}

# Earlier releases wrote a number after it.
installed_version() { read_state installed | cut -d ' ' -f 1; }

# write_node_files BEFORE_EACH_CHANGE
write_node_files() {
  local before_change=$1
  set -- "${NODE_FILES[@]}"
  while (($# > 0)); do
    if ! file_holds "$1" "$3"; then
      "$before_change"
      put_file "$1" "$2" "$3"
    fi
    shift 3
  done
}

finish() {
  wait_until_ready
  rm -f "$STATE/restarts-for"
  write_state restart ''
  if [[ $ROLE == server ]]; then hold_api_address; fi
  run_after_join
}

# That the script runs at all is the answer.
await_boot() { :; }

start_services() {
  local unit
  take_lock
  for unit in $(service_names); do
    progress "starting $unit" 'see its journal' "$unit"
    systemctl reset-failed "$unit" || true
    systemctl enable "$unit"
    systemctl restart --no-block "$unit"
  done
  rm -f "$STATE/halted"
  within 10 are_services_active || true
}

# An upgrade may be yet to come.
await_ready() {
  VERSION=$(installed_version)
  wait_until_ready
}

wait_until_ready() {
  local units
  units=$(service_names)
  progress 'waiting for Ready' 'the API may be out of reach, or the kubelet or the pod network did not come up' "${units##* }"
  within "$READY_TIMEOUT" is_ready_or_has_given_up "${units##* }" $(($(restarts_of "${units##* }") + 6))
  are_services_active || fail "${units##* } stops again and again; its journal tells why"
}

restarts_of() { systemctl show --value --property NRestarts "$1"; }

# is_ready_or_has_given_up UNIT MOST_RESTARTS
is_ready_or_has_given_up() {
  if are_services_active; then is_ready; else (($(restarts_of "$1") >= $2)); fi
}

are_services_active() {
  local unit
  for unit in $(service_names); do systemctl is-active --quiet "$unit" || return; done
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
