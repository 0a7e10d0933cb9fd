# shellcheck shell=bash disable=SC2034,SC2153,SC2154 # a script's libraries share their variables
# Gives one server the data that the cluster goes on with, and has the others give up theirs.
# Takes: SETTING; ORIGIN, and for that: RECORD, SNAPSHOT, BYTES, SNAPSHOT_URLS, SKIPS_TLS_CHECK, BUCKET_CA.

RESTORE_FOLDER=$STATE/restore

observe_server() {
  local name
  for name in joined halted restoring; do say "$name" "$(read_state "$name")"; done
  say recovered "$(read_state recovered | sed -n 1p)"
  say snapshots "$(find "$(snapshot_folder)" -maxdepth 1 -type f -printf '%f ' 2>/dev/null)"
  say ca "$(cluster_ca 2>/dev/null)"
  kube --request-timeout 3s get --raw /readyz &>/dev/null || return 0
  say api 1
  # Assigned first, so that no answer is a failure. A recovery that seemed not to have been done would be done again.
  name=$(insist recoveries_done)
  say 'done' "$name"
}

take_upload() { install -d -m 0700 "$STATE" && exec cat >"$STATE/upload"; }

# It changes nothing that the cluster depends on. It prints the digests of the tokens that the data may have, then any remark.
fetch_etcd() {
  take_lock
  # A survivor's own copy is the only one, once the first try has replaced its data.
  [[ $ORIGIN == survivor && $(read_state restoring) == "$SETTING" ]] || rm -rf "$RESTORE_FOLDER"
  install -d -m 0700 "$RESTORE_FOLDER"
  if [[ $ORIGIN == backup ]]; then
    install_restic
    progress 'fetching the backup of etcd' 'the bucket does not answer this server, or the backup is damaged; name another'
    restic_within "$READY_TIMEOUT" restore --no-lock --verify "$RECORD" --target "$RESTORE_FOLDER"
    chmod 0700 "$RESTORE_FOLDER"
  elif [[ $ORIGIN == survivor ]]; then
    result "$(server_token_digest)"
  else
    fetch_snapshot
    result "$(grep --text --only-matching --extended-regexp '/bootstrap/[0-9a-f]{12}' "$RESTORE_FOLDER/etcd.db" | sort --unique | xargs)"
    check_snapshot
  fi
  [[ -z ${RESTIC_IMAGE:-} ]] || install_restic
}

fetch_snapshot() {
  local file=$STATE/upload url options=()
  progress "fetching $SNAPSHOT" 'the bucket does not have it, or refuses the key; check the name, and controlPlane.backup.s3'
  case $ORIGIN in
  file) [[ $(stat --format %s "$file") == "$BYTES" ]] || fail 'only a part of it has arrived' ;;
  server) cp "$(snapshot_folder)/$SNAPSHOT" "$file" ;;
  bucket)
    [[ $SKIPS_TLS_CHECK != true ]] || options=(--insecure)
    [[ ! -f $BUCKET_CA ]] || options=(--cacert "$BUCKET_CA")
    rm -f "$file"
    for url in "${SNAPSHOT_URLS[@]}"; do
      ! with_proxy curl --fail --silent --show-error --globoff --max-time "$READY_TIMEOUT" --connect-timeout 20 "${options[@]}" \
        --output "$file.part" --config - <<<"url = \"$url\"" || { mv "$file.part" "$file" && break; }
    done
    ;;
  esac
  if [[ $SNAPSHOT == *.zip ]]; then gzip --decompress <"$file"; else cat "$file"; fi >"$RESTORE_FOLDER/etcd.db"
  rm "$file"
}

# Each Node in it names its version, and no node is ahead of the servers.
check_snapshot() {
  local taken age
  progress "checking $SNAPSHOT"
  taken=$(grep --text --only-matching --extended-regexp 'v1\.[0-9]+\.[0-9]+\+k3s[0-9]+' "$RESTORE_FOLDER/etcd.db" |
    sort --version-sort | tail -n 1) || fail 'it is no snapshot of k3s'
  age=$(($(cut -d . -f 2 <<<"$VERSION") - $(cut -d . -f 2 <<<"$taken")))
  ((age == 0 || age == 1)) || fail "Kubernetes $taken took it; restore it with that minor version, or the next"
  ((age == 0)) || result "$SNAPSHOT is of $taken, and this restore upgrades it to $VERSION"
}

# It prints a word if the machine has been a server before.
halt_server() {
  take_lock
  [[ -n $(installed_version) ]] || return 0
  progress 'stopping etcd and the API'
  write_state halted 1
  stop_server
  result halted
}

replace_etcd() {
  take_lock
  write_drop_ins
  install_node
  was_restoring=$(read_state restoring)
  progress 'loading the data of etcd' "it is damaged, or has another server token than controlPlane.serverToken. The old data is in place"
  load_etcd "$RESTORE_FOLDER"
}

# From here on the recovery only goes forward.
begin_restoring() { write_state restoring "$SETTING"; }

give_up_restoring() { write_state restoring "$was_restoring"; }

leave_old_etcd() {
  [[ -n $(read_state halted) ]] || return 0
  forget_membership
  rm -f "$STATE/restoring"
}

print_recovered() {
  result "$(read_state recovered)"
  print_node_token
}
