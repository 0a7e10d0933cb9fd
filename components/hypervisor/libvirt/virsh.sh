# shellcheck shell=bash
# What the libvirt scripts stand on. They run beside Pulumi and reach the host through virsh alone, never through its
# files, so a remote host is the same as a local one.
# Takes: URI, SUBJECT, POOL, MARK (how the name of each volume of ours begins).

set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C

# Results go to descriptor 4. All else that virsh says is dropped, but for its errors.
run_virsh_step() {
  activity=starting likely_cause='' undo=:
  SCRATCH=$(mktemp --directory)
  exec 4>&1 >/dev/null </dev/null
  # A killed `pulumi up` closes both pipes; the step still runs to its end.
  trap '' PIPE
  trap 'fail "it was interrupted, or ran out of time"' TERM INT
  trap finish EXIT
  connect
  "$1"
}

finish() {
  local status=$?
  rm -rf "$SCRATCH"
  ((status != 0)) || return 0
  echo "$SUBJECT: failed while $activity${likely_cause:+: $likely_cause}" >&2 || true
  "$undo"
}

# progress ACTIVITY [LIKELY CAUSE OF A FAILURE]
progress() {
  activity=$1 likely_cause=${2:-}
  echo "$SUBJECT: $1" >&2 || true
}

# on_failure FUNCTION: how to take back what the step has done so far.
on_failure() { undo=$1; }

fail() {
  likely_cause=$1
  exit 1
}

virsh() { command virsh --quiet --connect "$URI" "$@"; }

connect() {
  local tool
  activity='connecting to libvirt'
  for tool in virsh xorriso curl; do type -P "$tool" || fail "install $tool on the machine that runs Pulumi"; done
  virsh uri || fail "check libvirt.uri, that libvirtd runs there, and that the user is in the group libvirt"
}

# listed NAME VIRSH-ARGUMENT...: a listing that fails ends the script, so that an error never reads as "not there".
listed() {
  local names
  names=$(virsh "${@:2}") || exit 1
  grep --quiet --line-regexp --fixed-strings -- "$1" <<<"$(awk '{ $1 = $1; print }' <<<"$names")"
}

pool_exists() { listed "$POOL" pool-list --all --name; }

open_pool() { listed "$POOL" pool-list --name || virsh pool-start "$POOL"; }

# volumes [START OF THE NAME]
volumes() { virsh vol-list "$POOL" | awk -v start="${1:-}" 'NF && (start == "" || index($1, start) == 1) { print $1 }'; }

volume_exists() {
  local names
  names=$(volumes "$1") || exit 1
  grep --quiet --line-regexp --fixed-strings -- "$1" <<<"$names"
}

capacity_of() { virsh vol-info --bytes "$1" "$POOL" | awk '$1 == "Capacity:" { print $2 }'; }

# The disks of every domain, ours or not, and the backing file of every volume in the pool.
paths_in_use() {
  local domains all
  domains=$(virsh list --all --uuid | awk 'NF { printf "domblklist %s; domblklist --inactive %s; ", $1, $1 }')
  all=$(virsh vol-list "$POOL" | sed -En "s/'/'\\\\''/g; s|^ *(.*[^ ]) +/.*|vol-dumpxml --pool $POOL --vol '\1';|p")
  # One connection for them all. Somebody else's may vanish meanwhile, so only the last command has to succeed.
  virsh "$domains ${all//$'\n'/ } uri" 2>/dev/null |
    awk '/<volume /, /<\/volume>/ { if (/<backingStore>/) { getline; print }; next } 1'
}

# remove_volumes START OF THE NAME [A NAME TO KEEP]
remove_volumes() {
  local names name used
  names=$(volumes "$1")
  [[ -n $names ]] || return 0
  used=$(paths_in_use)
  for name in $names; do
    [[ $name == "$MARK"* && $name != "${2:-}" ]] || continue
    if [[ $used == *"$name"* ]]; then
      echo "$SUBJECT: leaving the volume $name, which is in use" >&2 || true
    else
      virsh vol-delete "$name" "$POOL"
    fi
  done
}

# upload FILE VOLUME: libvirt makes a volume with mode 0600, and works out its format from the content.
upload() {
  if volume_exists "$2"; then virsh vol-delete "$2" "$POOL"; fi
  virsh vol-create-as "$POOL" "$2" "$(stat --dereference --format %s -- "$1")" --allocation 0 --format raw
  virsh vol-upload --pool "$POOL" --vol "$2" --file "$1"
}

# SEED_FILES holds a name and a content for each file. Only builtins handle the content, and only in $SCRATCH.
upload_seed() {
  progress 'writing the cloud-init disk' 'the pool may be full'
  mkdir "$SCRATCH/seed"
  set -- "${SEED_FILES[@]}"
  while (($# > 0)); do
    printf '%s' "$2" >"$SCRATCH/seed/$1"
    shift 2
  done
  xorriso -report_about SORRY -as mkisofs -volid CIDATA -joliet -rock -output "$SCRATCH/seed.iso" "$SCRATCH/seed" \
    2>"$SCRATCH/log" || fail "$(<"$SCRATCH/log")"
  upload "$SCRATCH/seed.iso" "$SEED"
}
