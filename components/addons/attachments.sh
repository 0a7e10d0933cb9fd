# shellcheck shell=bash
# The Proxmox CSI plugin finds a VM through its Node, and never asks whether another VM has a disk. So no Node may go
# while its VM runs with a volume.

has_no_attachment() {
  local all
  all=$(kube get volumeattachments --output 'jsonpath={range .items[*]}{.spec.attacher} {.spec.nodeName}{"\n"}{end}') &&
    ! grep -qxF "csi.proxmox.sinextra.dev $1" <<<"$all"
}

wait_for_detachment() {
  ! has_no_attachment "$1" || return 0
  progress 'waiting for its volumes to be detached'
  within 150 has_no_attachment "$1"
}
