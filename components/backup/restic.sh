# shellcheck shell=bash disable=SC2034 # a script's libraries share their variables
# restic on a server. It takes its secrets from the environment, which no other user can read.
# Takes: RESTIC_ENVIRONMENT, which holds name=value items; RESTIC_SECRETS, CLUSTER_NAME, BACKUP_FORMAT.

RESTIC_CACHE=/var/cache/kubestead/restic

restic() { restic_within 0 "$@"; }

# restic_within SECONDS ARGUMENT...: left alone, it would try a wrong key or a dead bucket for a quarter of an hour.
restic_within() (
  export "${RESTIC_ENVIRONMENT[@]}" RESTIC_CACHE_DIR=$RESTIC_CACHE
  exec timeout --foreground --kill-after 5 "$1" "$STATE/restic/restic" "${@:2}" 3>&- 4>&- 9>&-
)

# To take its lock, restic has to write. So this proves the key, the password and the room in the bucket.
open_repository() {
  local status=0 answer
  progress 'opening the repository'
  restic_within 30 cat config >/dev/null || status=$?
  ((status != 12)) || fail 'backup.password does not open it'
  if ((status == 11)); then
    remove_own_locks
    restic_within 30 cat config >/dev/null || fail 'another restic has locked it; wait for that, or run restic unlock'
  elif ((status != 0)); then
    # This also makes the bucket, and unlike the rest it gives up at once.
    answer=$(restic_within 60 init 2>&1) && return
    echo "$answer"
    [[ $answer != *already* ]] || fail 'the bucket takes no upload; is it full, or may its key only read?'
    fail 'the bucket does not answer, or refuses the key; check backup.s3'
  fi
}

# Sets what every snapshot of this run is tagged with.
name_run() {
  run=$(date --utc +%Y%m%d-%H%M%S)
  cluster=$(insist kube get namespace kube-system --output 'jsonpath={.metadata.uid}')
  labelled=(--host "$CLUSTER_NAME" --tag "format:$BACKUP_FORMAT,of:$cluster,run:$run")
}
