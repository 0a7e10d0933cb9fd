#!/usr/bin/env bash
# Builds the guest images: one Debian root, and a thin overlay layer for each kind of guest.
# shellcheck source=test/lab/setup/common.sh
source "$(dirname "$0")/common.sh"

cached images/base "$(hash_of image/base.sh)" "building the Debian 12 guest image" \
  unshare --mount "$LAB_SOURCE/image/base.sh"

for layer in debian packer coreos; do
  cached "images/$layer" "$(hash_of image/{base,layer,debian,"$layer"}.sh)" "building the $layer layer" \
    unshare --mount --net --pid --fork "$LAB_SOURCE/image/layer.sh" "$layer"
done
