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
    printf '%s' "$PRIVATE_KEY" >"$folder/key"
    printf '%s' "$BASTION_KEY" >"$folder/bastion-key"
    printf '%s' "$KNOWN_HOSTS" >"$folder/known_hosts"
    printf '%s' "${SSH_CONFIG//@FOLDER@/$folder}" >"$folder/ssh_config"
  )
  ANSIBLE_HOST_KEY_CHECKING=true ansible-playbook --inventory "$folder/inventory.yaml" \
    --ssh-common-args "-F '$folder/ssh_config' -o ControlPersist=5s" -- "$PLAYBOOK" </dev/null
}
