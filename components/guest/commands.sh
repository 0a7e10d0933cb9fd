# shellcheck shell=bash
# The user's commands, and the reboots that they or cloud-init may ask for. A step that a reboot cuts short ends with
# the status 75, and is run again after it.
# Takes: AFTER_JOIN.

# run_commands SETTING COMMAND...: runs the list unless it has run as it stands. After a reboot it goes on with the next.
run_commands() {
  local setting=$1 digest index=0 reached commands=("${@:2}")
  digest=$(printf '%s\0' "${commands[@]}" | sha256sum)
  [[ $digest != "$(read_state "$setting")" ]] || return 0
  reached=$(read_state reached)
  [[ $reached != "$setting $digest "* ]] || index=${reached##* }
  for (( ; index < ${#commands[@]}; index++)); do
    progress "running guest.${setting}[$index]" 'the command failed'
    put_file "$STATE/command" 0600 "${commands[index]}"
    resume_at="$setting $digest $((index + 1))"
    # Such a command may leave no time to say so afterwards.
    [[ ! ${commands[index]} =~ reboot|shutdown ]] || note_resumption
    (cd /root && with_proxy env --default-signal bash -e "$STATE/command")
    give_way_to_reboot
    resume_at=''
  done
  write_state "$setting" "$digest"
  rm -f "$STATE/reached"
}

note_resumption() { [[ -z $resume_at ]] || write_state reached "$resume_at"; }

run_after_join() { run_commands afterJoin "${AFTER_JOIN[@]}"; }

expect_reboots() {
  resume_at=''
  trap end_step EXIT
  give_way_to_reboot
}

end_step() {
  local status=$?
  ((status != 0)) || return 0
  if is_going_down; then note_resumption && exit 75; fi
  [[ -z $resume_at ]] || rm -f "$STATE/reached"
  (exit "$status") || report_failure
}

give_way_to_reboot() {
  is_going_down || return 0
  note_resumption
  progress 'waiting for the reboot that its set-up has asked for' 'the reboot did not come'
  within 180 is_stopping
  exit 1
}

# Near the end, systemd no longer answers.
is_stopping() { [[ ! $(systemctl is-system-running) =~ ^(initializing|starting|running|degraded|maintenance)$ ]]; }

# Also while an inhibitor delays it, or when it is due within two minutes.
is_going_down() {
  local due logind=(org.freedesktop.login1 /org/freedesktop/login1 org.freedesktop.login1.Manager)
  due=$(sed -n 's/^USEC=\(.*\).\{6\}$/\1/p' /run/systemd/shutdown/scheduled 2>/dev/null) || true
  [[ -n $due ]] && ((due < $(date +%s) + 120)) && return
  [[ $(busctl --timeout 3 get-property "${logind[@]}" PreparingForShutdown 2>/dev/null) == 'b true' ]] || is_stopping
}
