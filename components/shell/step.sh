# shellcheck shell=bash
# What every script stands on. Commands write to a log on the machine; only progress lines (stderr),
# results (stdout) and, on failure, the log's redacted tail travel back.
# Takes: NODE, SECRETS, READY_TIMEOUT.

set -Eeuo pipefail
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/root
STATE=/var/lib/kubestead

run_step() {
  install -d -m 0700 "$STATE" /var/log/kubestead
  log=/var/log/kubestead/$1-${NODE:-clone}.log
  NODE=${NODE:-$(uname -n)}
  activity=starting likely_cause='see the log' journal_unit=''
  exec 3>&2 4>&1 >"$log" 2>&1 </dev/null
  # A killed `pulumi up` closes both pipes; the step still runs to its end.
  trap '' PIPE
  trap 'fail "it ran out of time; $likely_cause"' TERM
  trap report_failure EXIT
  "$1"
}

# progress ACTIVITY [LIKELY CAUSE OF A FAILURE] [UNIT WHOSE JOURNAL WOULD TELL MORE]
progress() {
  activity=$1 likely_cause=${2:-see the log} journal_unit=${3:-}
  echo "== $1"
  echo "$NODE: $1" >&3 || true
}

result() { printf '%s\n' "$1" >&4; }

fail() {
  likely_cause=$1
  exit 1
}

# It does not call redact: this is part of every add-on's script, and a new text would apply the user's manifests again.
report_failure() {
  local status=$? tail secret
  ((status != 0)) || return 0
  [[ -z $journal_unit ]] || journalctl --unit "$journal_unit" --lines 15 --output cat --no-pager || true
  tail=$(tail -n 25 "$log")
  for secret in "${SECRETS[@]}"; do tail=${tail//"$secret"/[secret]}; done
  echo "$NODE: failed while $activity: $likely_cause" >&3
  echo "The end of $log:" >&3
  cut -c 1-400 <<<"$tail" | sed -E 's/K10[0-9a-f]{64}::[^" ]*/[secret]/g; s/^/  /' >&3
}

redact() {
  local text secret
  text=$(cat)
  for secret in "${SECRETS[@]}"; do text=${text//"$secret"/[secret]}; done
  sed -E 's/K10[0-9a-f]{64}::[^" ]*/[secret]/g' <<<"$text"
}

# Waits for the work of an `up` that was killed, which may still be running here.
take_lock() {
  exec 9>/run/kubestead.lock
  flock --nonblock 9 && return
  progress 'waiting for an earlier run to end'
  flock 9
}

# within SECONDS COMMAND...: tries until it succeeds, and logs only the last attempt.
within() {
  local deadline=$((SECONDS + $1)) output
  shift
  until output=$("$@" 2>&1); do
    ((SECONDS < deadline)) || { echo "$output" && return 1; }
    sleep 0.5
  done
}

# insist COMMAND...: tries for a minute, and prints what the attempt that succeeds prints. A busy API drops requests.
insist() {
  local deadline=$((SECONDS + 60)) output
  until output=$("$@"); do
    ((SECONDS < deadline)) || return 1
    sleep 0.5
  done
  printf '%s' "$output"
}

# State files remember what has been done on this machine.
read_state() { cat "$STATE/$1" 2>/dev/null || true; }
write_state() { printf '%s\n' "$2" >"$STATE/$1" && sync "$STATE/$1"; }

# Only builtins handle the content, so it never shows among a process's arguments.
file_holds() { printf '%s' "$2" | cmp --silent - "$1"; }

# put_file PATH MODE CONTENT
put_file() {
  mkdir -p "$(dirname "$1")"
  (umask 077 && printf '%s' "$3" >"$1.kubestead")
  chmod "$2" "$1.kubestead"
  mv -fT "$1.kubestead" "$1"
}
