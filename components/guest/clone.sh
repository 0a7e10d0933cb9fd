# shellcheck shell=bash
# What a clone of the template runs at its first boot. cloud-init runs that only once, so after a reboot a unit does.
# Takes: IS_PATCHED.

set_up_plain_clone() {
  begin_first_boot
  end_first_boot
}

join_as_clone() {
  begin_first_boot
  patch_clone
  write_drop_ins
  download_release
  join
  end_first_boot
}

begin_first_boot() {
  put_file /etc/systemd/system/kubestead-first-boot.service 0644 "[Unit]
Description=Goes on with a set-up that a reboot has cut short
After=network-online.target
Wants=network-online.target
[Service]
ExecStart=/bin/bash $0
KillMode=process
[Install]
WantedBy=multi-user.target
"
  systemctl enable --no-reload kubestead-first-boot
  set_up_cards
  set_up_guest
}

end_first_boot() { systemctl disable --no-reload kubestead-first-boot; }

# A clone has no pods yet, so it reboots at once.
patch_clone() {
  [[ $IS_PATCHED == 1 && -z $(read_state reboot) ]] || return 0
  upgrade_packages
  [[ -e /run/reboot-required ]] || return 0
  write_state reboot 'first boot'
  systemctl reboot --no-block
  exit 0
}
