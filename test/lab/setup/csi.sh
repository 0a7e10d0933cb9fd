#!/usr/bin/env bash
# The double of the Proxmox CSI plugin, and a chart for it.
# shellcheck source=test/lab/setup/registry.sh
source "$(dirname "$0")/registry.sh"

build_csi() {
  (cd "$LAB_SOURCE/csi" && go_unoptimised build -o "$1/csi" .)
  cd "$1"
  add_program csi
  publish lab/csi:1
  publish_chart sergelogvinov/charts/proxmox-csi-plugin:0.5.9 "$LAB_SOURCE/csi/chart"
  rm csi
}

"$LAB_SOURCE/setup/helm.sh"
cached csi/registry "$(hash_of csi)" "building the double of the CSI plugin" build_csi
