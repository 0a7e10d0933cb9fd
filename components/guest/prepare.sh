# shellcheck shell=bash
# All that a machine can do before there is a cluster to join.

prepare() {
  expect_reboots
  wait_for_cloud_init
  take_lock
  take_name
  set_up_cards
  set_up_guest
  write_drop_ins
  download_release
}

wait_for_cloud_init() {
  command -v cloud-init >/dev/null && [[ -d /run/cloud-init && ! -e /run/cloud-init/disabled ]] || return 0
  progress 'waiting for cloud-init' "a package or command may hang; check the node's DNS and its route out, or the setting proxy" cloud-final
  within "$READY_TIMEOUT" test -e /run/cloud-init/result.json
  # Proxmox makes a new instance id whenever its host's DNS changes. That must not bring back keys or make new ones.
  put_file /etc/cloud/cloud.cfg.d/90-kubestead.cfg 0644 $'manual_cache_clean: true\n'
}

take_name() {
  [[ $(uname -n) != "$NODE" ]] || return 0
  progress 'setting the hostname'
  hostnamectl set-hostname "$NODE"
}
