# shellcheck shell=bash
# For a machine whose host key could not be delivered: reports the one it made.

print_host_key() {
  progress 'learning the host key' 'sshd has no ed25519 host key'
  result "$(cut -d ' ' -f 1,2 /etc/ssh/ssh_host_ed25519_key.pub)"
}
