# shellcheck shell=bash
# The Proxmox CSI plugin finds a VM through its Node, and never asks whether another VM has a disk. So no Node may go
# while its VM runs with a volume.

VOLUME_DRIVER=csi.proxmox.sinextra.dev

attachments_of() {
  kube get volumeattachments --output 'jsonpath={range .items[*]}{.spec.attacher} {.spec.nodeName} {.metadata.name}{"\n"}{end}' |
    awk -v driver="$VOLUME_DRIVER" -v node="$1" '$1 == driver && $2 == node { printf "%s ", $3 }'
}

has_no_attachment() {
  local names
  names=$(attachments_of "$1") && [[ -z $names ]]
}

wait_for_detachment() {
  ! has_no_attachment "$1" || return 0
  progress 'waiting for its volumes to be detached'
  within 150 has_no_attachment "$1"
}

await_volume_driver() {
  progress 'waiting for the CSI plugin on it' "see \`kubectl get pods -n csi-proxmox\`"
  within "$READY_TIMEOUT" has_volume_driver
}

has_volume_driver() { [[ $(kube get csinode "$NODE" --output 'jsonpath={.spec.drivers[*].name}') == *"$VOLUME_DRIVER"* ]]; }
