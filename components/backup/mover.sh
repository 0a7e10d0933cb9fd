# shellcheck shell=sh
# What runs inside a mover, under busybox. The node's cgroups are at /cgroup. /cache is a folder of the node, so any
# mover there knows what is frozen.

export RESTIC_CACHE_DIR=/cache RESTIC_PROGRESS_FPS=0.2 SSL_CERT_DIR=/etc/ssl/certs:/work/cas TMPDIR=/work

# The container's own process. Whatever becomes of a pass, or of this container, the pods thaw.
watch_over() {
  trap 'give_up; exit' TERM
  thaw
  while true; do
    sleep 1 &
    wait $!
    [ ! -s /cache/frozen ] || [ "$(date +%s)" -le "$(cat /cache/deadline)" ] || give_up
  done
}

give_up() {
  killall -KILL restic 2>/dev/null
  thaw
}

take_cas() { mkdir -p /work/cas && printf '%s' "$1" >/work/cas/own.pem; }

# freeze SECONDS CONTAINER_ID...
freeze() {
  echo $(($(date +%s) + $1)) >/cache/deadline
  shift
  for id; do find /cgroup -type d -name "*$id*" -prune 2>/dev/null | grep . || return; done >/cache/found
  mv /cache/found /cache/frozen
  while read -r group; do echo 1 >"$group/cgroup.freeze"; done </cache/frozen
  until is_frozen; do [ -s /cache/frozen ] && sleep 0.01 || return; done
}

is_frozen() {
  [ -s /cache/frozen ] || return
  while read -r group; do grep -qx 'frozen 1' "$group/cgroup.events" || return; done </cache/frozen
}

thaw() {
  [ -e /cache/frozen ] || return 0
  while read -r group; do echo 0 >"$group/cgroup.freeze" || true; done </cache/frozen
  rm -f /cache/frozen
}

thaw_if_still_frozen() { is_frozen && thaw; }

# frozen_pass SECONDS CONTAINER_IDS ARGUMENT...
frozen_pass() {
  trap thaw EXIT
  read -r began _ </proc/uptime
  # shellcheck disable=SC2086 # a list of ids
  [ -z "$2" ] || freeze "$1" $2
  shift 2
  restic backup "$@"
  thaw
  awk -v began="$began" '{ printf "paused %.1f\n", $1 - began }' /proc/uptime
}

# Prints those of these folders that hold nothing.
print_empty() { for folder; do [ -n "$(find "$folder" -mindepth 1 -maxdepth 1 ! -name lost+found | head -n 1)" ] || echo "$folder"; done; }

# As local-path-provisioner makes a folder.
open_if_new() { [ "$(stat -c %u:%a "$1")" != 0:755 ] || [ -z "$(print_empty "$1")" ] || chmod 777 "$1"; }

# put_files PATH CONTENT...
put_files() {
  while [ $# -gt 0 ]; do
    mkdir -p "$(dirname "$1")"
    printf '%s\n' "$2" >"$1"
    shift 2
  done
}

# restore_folders SNAPSHOT PARENT ARGUMENT...: from the parent, or the top folder would keep its owner and mode.
restore_folders() {
  snapshot=$1 parent=$2
  shift 2
  restic restore "$snapshot:$parent" --target "$parent" --no-lock --delete --sparse "$@"
  sync -f "$parent"/*
}
