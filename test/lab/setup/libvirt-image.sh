#!/usr/bin/env bash
# What it takes to boot real VMs: libvirt, virt-install, and the lab's Debian as a cloud image.
# shellcheck source=test/lab/setup/common.sh
source "$(dirname "$0")/common.sh"

"$LAB_SOURCE/setup/libvirt.sh"
"$LAB_SOURCE/setup/host.sh" e2fsprogs fdisk mtools syslinux syslinux-common virtinst

packages=linux-image-cloud-amd64,busybox-static,cloud-guest-utils
fetch_kernel() { mmdebstrap --variant=extract --include="$packages" bookworm "$1/root" http://deb.debian.org/debian; }

cached libvirt/kernel "bookworm-$packages" "fetching a kernel" fetch_kernel
contents=$(readlink "$CACHE"/{images/base,kubernetes/{1.34.3,cni,etcd,images}} | sha256sum | cut -c1-6)
cached libvirt/image "$(hash_of libvirt/image)-$contents" "building the bootable image" \
  unshare --mount --net --pid --fork --mount-proc "$LAB_SOURCE/libvirt/image/disk.sh"
