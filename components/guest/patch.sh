# shellcheck shell=bash
# `maintenance.patch`. Takes: PATCH, the digest of its value.

# It prints "reboot" if the packages ask for one. That is recorded first, so that a run cut short still ends in it.
patch_node() {
  take_lock
  set_up_way_out
  upgrade_packages
  if [[ -e /run/reboot-required ]]; then
    write_state reboot "$PATCH $(</proc/sys/kernel/random/boot_id)"
    result reboot
  fi
  write_state patches "$(read_state patches) $PATCH"
}

# A new kernel is a new package. Nothing is ever removed, and Ubuntu's needrestart is kept from restarting Kubernetes.
upgrade_packages() {
  local -x DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
  progress 'upgrading its packages' "apt's reason is below"
  local kernels
  kernels=$(list_kernels)
  has_apt || fail 'this image has no apt; use maintenance.rebuild with a newer image'
  within 30 with_proxy apt-get update --quiet -o APT::Update::Error-Mode=any
  # What an upgrade that was cut off has left undone. If this fails, apt says why, or brings a mended package.
  dpkg --configure --pending --force-confold 3>&- 4>&- 9>&- || true
  with_proxy apt-get upgrade --with-new-pkgs --yes --quiet -o DPkg::Lock::Timeout=300 -o Dpkg::Options::=--force-confold
  # On Debian it is unattended-upgrades that asks for this, and a template may lack that.
  [[ $(list_kernels) == "$kernels" ]] || touch /run/reboot-required
}

list_kernels() { stat --format '%n %Y' /boot/vmlinuz-* 2>/dev/null || true; }
