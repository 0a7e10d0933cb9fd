# shellcheck shell=bash disable=SC2034,SC2154 # a script's libraries share their variables
# One backup or restore runs at a time, on whichever server holds the Lease. It clears up after the one before.

BACKUP_NAMESPACE=kubestead-backup
HELPER=kubestead.io/helper

own() { kube --namespace "$BACKUP_NAMESPACE" "$@"; }

apply_json() { kube apply --server-side --force-conflicts --validate=false --field-manager kubestead --filename - <<<"$1"; }

# Its pods mount folders of their node, so only admins may have a say in it.
make_own_namespace() {
  within 60 apply_json "$(jq --null-input --arg name "$BACKUP_NAMESPACE" \
    '{apiVersion: "v1", kind: "Namespace", metadata: {$name, labels: {"pod-security.kubernetes.io/enforce": "privileged"}}}')"
}

# noted KEY: what earlier runs have left for the next, and for `kubestead verify`.
noted() { insist own get configmap status --ignore-not-found --output "jsonpath={.data.$1}"; }

# note KEY VALUE
note() {
  jq --null-input --arg namespace "$BACKUP_NAMESPACE" --arg key "$1" --arg value "$2" \
    '{apiVersion: "v1", kind: "ConfigMap", metadata: {$namespace, name: "status"}, data: {($key): $value}}' |
    kube apply --server-side --force-conflicts --validate=false --field-manager "kubestead-$1" --filename -
}

begin_turn() {
  progress 'waiting for its turn' 'the API does not answer on this server'
  [[ -n ${RESTIC_IMAGE:-} ]] || fail 'this server has yet to be given the setting backup; run pulumi up'
  SECRETS+=("${RESTIC_SECRETS[@]}")
  make_own_namespace
  until try_turn; do progress 'waiting for another backup or restore to end'; done
  enter_turn
}

lease_version() { insist own get lease turn --ignore-not-found --output 'jsonpath={.metadata.resourceVersion}'; }

# A holder that lives renews it every 10 s. Watching for that takes no clock but our own.
try_turn() {
  local seen now tries=0
  holder=$(uname -n)/$$/$EPOCHSECONDS took_over=0
  seen=$(lease_version) || exit 1
  while [[ -n $seen ]] && ((tries++ < 15)); do
    sleep 3
    now=$(lease_version) || exit 1
    [[ $now == "$seen" ]] || return 1
  done
  [[ -z $seen ]] || took_over=1
  jq --null-input --arg holder "$holder" --arg seen "$seen" '{apiVersion: "coordination.k8s.io/v1", kind: "Lease",
    metadata: {name: "turn", resourceVersion: $seen}, spec: {holderIdentity: $holder}}' |
    own "$([[ -n $seen ]] && echo replace || echo create)" --validate=false --filename - || { sleep 3 && false; }
}

enter_turn() {
  work=$(mktemp --directory "$STATE/backup.XXXXXX")
  find "$STATE" -maxdepth 1 -name 'backup.*' ! -path "$work" -exec rm -rf {} +
  renew_turn 3>&- 4>&- &
  renewer=$!
  trap end_turn EXIT
  ((took_over)) || return 0
  progress 'clearing up after a run that has died'
  tidy
  [[ $(noted state) != running ]] || within 60 note state 'failed: it was killed, or its server went down'
}

renew_turn() {
  local answer
  while sleep 10 && kill -0 $$; do
    answer=$(own patch lease turn --type json --patch '[{"op": "test", "path": "/spec/holderIdentity", "value": "'"$holder"'"},
      {"op": "add", "path": "/spec/renewTime", "value": "'"$(date --utc +%FT%T.%6NZ)"'"}]' 2>&1) ||
      [[ ! $answer =~ NotFound|invalid ]] || kill -TERM $$
  done
}

end_turn() {
  local status=$?
  set +e
  (exit "$status")
  report_failure
  if [[ $(own get lease turn --output 'jsonpath={.spec.holderIdentity}') == "$holder" ]]; then
    ((status == 0)) || [[ $(noted state) != running ]] || note state "failed while $activity: $(redact <<<"$likely_cause")"
    # If this fails, the Lease stays and runs out, and so the next server tries again.
    (set -e && tidy)
    # shellcheck disable=SC2181 # inside a condition, bash would ignore set -e
    (($? != 0)) || own delete lease turn --wait=false
  fi
  kill "$renewer"
  rm -rf "$work"
  exit "$status"
}

tidy() {
  unmount_claims
  release backup
  remove_scratch_claims
}

tidy_after_dead_run() {
  [[ -z $(own get lease turn --ignore-not-found --output name) ]] || ! try_turn || enter_turn
}
