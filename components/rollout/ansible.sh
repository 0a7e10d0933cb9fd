# shellcheck shell=bash
# Run where Pulumi runs. The key lives in a private folder for as long as the playbook takes.
# Takes: PLAYBOOK, INVENTORY, PRIVATE_KEY, KNOWN_HOSTS, SSH_CONFIG, BASTION_KEY.

run_playbook() {
  set -euo pipefail
  folder=$(mktemp -d)
  trap 'rm -rf "$folder"' EXIT
  (
    umask 077
    printf '%s' "$INVENTORY" >"$folder/inventory.yaml"
    printf '%s\n' "$PRIVATE_KEY" >"$folder/key"
    printf '%s\n' "$BASTION_KEY" >"$folder/bastion-key"
    printf '%s' "$KNOWN_HOSTS" >"$folder/known_hosts"
    printf '%s' "${SSH_CONFIG//@FOLDER@/$folder}" >"$folder/ssh_config"
  )
  # A connection left open by another run would pass over the check of the host key.
  export ANSIBLE_HOST_KEY_CHECKING=true ANSIBLE_SSH_CONTROL_PATH_DIR=$folder
  # iconv drops what is not UTF-8, on which the plugin would fail a playbook that succeeded.
  ansible-playbook --inventory "$folder/inventory.yaml" --ssh-common-args "-F '$folder/ssh_config'" \
    -- "$PLAYBOOK" </dev/null 2>&1 | show_progress | { iconv -c -f UTF-8 -t UTF-8 || true; }
}

# Pulumi's command plugin hangs on a long line in the stream that it shows, so only headings go there.
show_progress() {
  local line
  while IFS= read -r line; do
    printf '%s\n' "$line"
    if [[ $line =~ ^(PLAY|TASK)\  ]] && ((${#line} < 1000)); then printf '%s\n' "$line" >&2; fi
  done
}
