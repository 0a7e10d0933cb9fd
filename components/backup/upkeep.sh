# shellcheck shell=bash disable=SC2154 # a script's libraries share their variables
# After a whole backup: reads a part of the repository back, and only then lets old backups go.
# Takes: KEEP, CHECK_PARTS.

keep_up_repository() {
  local checked part outdated prune=()
  checked=$(noted checked)
  # Once a day at most, however often the backups are.
  if ((EPOCHSECONDS - ${checked:-0} > 20 * 3600 || ${checked:-0} > EPOCHSECONDS)); then
    part=$(noted part)
    part=$((${part:-0} % CHECK_PARTS + 1))
    progress "reading part $part of $CHECK_PARTS of the repository back" 'the repository is damaged; docs/backups.md says what to do'
    exclusively check --read-data-subset "$part/$CHECK_PARTS"
    within 60 note part "$part"
    within 60 note checked "$EPOCHSECONDS"
    prune=(--prune)
  fi
  progress 'letting old backups go' 'restic failed; see the log'
  restic forget --no-lock --dry-run --json --group-by '' --tag "of:$cluster,kind:whole" "${KEEP[@]}" >"$work/policy"
  restic snapshots --no-lock --json --tag "of:$cluster" >"$work/snapshots"
  outdated_snapshots "$work/policy" "$(date --utc --date '7 days ago' +%Y%m%d)" "$(date --utc --date '30 days ago' +%Y%m%d)" \
    <"$work/snapshots" >"$work/outdated"
  mapfile -t outdated <"$work/outdated"
  ((${#outdated[@]} == 0)) || exclusively forget "${prune[@]}" "${outdated[@]}"
}

# outdated_snapshots POLICY_FILE PARTIAL_SINCE BEFORE_RESTORE_SINCE: takes this cluster's own. A claim's snapshot stays for as
# long as a record that stays names it.
outdated_snapshots() {
  jq --raw-output --slurpfile policy "$1" --arg partial "run:$2" --arg overwritten "run:$3" '
    def is($kind): any(.tags[]; . == "kind:\($kind)");
    def since($day): any(.tags[]; startswith("run:") and . >= $day);
    [$policy[0][]?.remove[]?.id] as $dropped |
    map(select((is("whole") and (.id | IN($dropped[]) | not)) or (is("partial") and since($partial)) or (is("before-restore") and since($overwritten)))) as $records |
    ($records | map(.short_id, (.tags[] | select(startswith("claim:")) | split("=")[1] // empty)) | INDEX(.)) as $kept |
    .[] | select($kept[.short_id] | not).id'
}

# A mover that was killed has left its lock, which restic itself would heed for half an hour.
exclusively() {
  local status=0
  restic "$@" || status=$?
  ((status == 11)) || return "$status"
  remove_own_locks
  restic "$@" || { (($? != 11)) || fail 'another restic has locked the repository; wait for that, or run restic unlock' && false; }
}

# While this server has the turn, a lock from any node of the cluster is a dead one.
remove_own_locks() {
  local lock nodes
  restic unlock
  nodes=$(insist kube get nodes --output 'jsonpath={.items[*].metadata.name}')
  for lock in $(restic list locks --no-lock); do
    [[ " $nodes " == *" $(restic cat lock "$lock" --no-lock | jq --raw-output .hostname) "* ]] || return 0
  done
  restic unlock --remove-all
}
