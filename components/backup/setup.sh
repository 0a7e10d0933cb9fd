# shellcheck shell=bash disable=SC2034 # a script's libraries share their variables
# Gives a server its part in the backups, or takes that away.
# Takes: BACKUP_FILES, which holds path, mode and content for each file; RESTIC_URL, RESTIC_VERSION.

set_up_backup() {
  local timers=(kubestead-backup{,-tidy}.timer)
  if ((${#BACKUP_FILES[@]} == 0)); then
    [[ -e /etc/kubestead/backup.sh ]] || return 0
    systemctl disable --now "${timers[@]}" || true
    rm -f /etc/systemd/system/kubestead-backup* /usr/local/sbin/kubestead-backup /etc/kubestead/backup.sh
    return
  fi
  install_restic
  progress 'setting up backups'
  set -- "${BACKUP_FILES[@]}"
  while (($# > 0)); do
    put_file "$1" "$2" "$3"
    shift 3
  done
  systemctl daemon-reload
  systemctl enable --now --no-reload "${timers[@]}"
}

install_restic() {
  local file target=$STATE/restic/restic VERSION=$RESTIC_VERSION
  command -v jq >/dev/null || install_packages jq
  [[ $(read_state restic/version) != "$RESTIC_VERSION" ]] || return 0
  command -v bzip2 >/dev/null || install_packages bzip2
  file=restic_${RESTIC_VERSION}_linux_$(architecture).bz2
  (fetch_verified restic "$RESTIC_URL/$file" "$RESTIC_URL/SHA256SUMS" "$file") ||
    fail "restic did not come, or not with its checksum; check backup.mirror, and the node's DNS and its route out"
  bzip2 --decompress <"$(release_dir)/restic" | install -D -m 0700 /dev/stdin "$target.new"
  mv -f "$target.new" "$target"
  rm -r "$(release_dir)"
  write_state restic/version "$RESTIC_VERSION"
}
