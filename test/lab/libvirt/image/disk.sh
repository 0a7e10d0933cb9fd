#!/usr/bin/env bash
# disk.sh <directory>: makes <directory>/debian.qcow2 of the lab's Debian root, a kernel, a boot loader and /opt/lab.
set -euo pipefail
out=$1
source=$(dirname "$0")
cache=$KUBESTEAD_CACHE
kernel=$cache/libvirt/kernel/root
root=$out/build/root

umask 022
mkdir -p "$out"/build/{upper,work,initrd/{bin,dev,root}} "$root"
cd "$out/build"
mount -t overlay -o "lowerdir=$cache/images/base/root,upperdir=$PWD/upper,workdir=$PWD/work" overlay "$root"

cp -a "$kernel/lib/modules" "$root/usr/lib/"
cp -a "$kernel/usr/bin/growpart" "$root/usr/bin/"
for part in 1.34.3 cni etcd images; do
  mkdir -p "$root/opt/lab/$part"
  cp -a "$cache/kubernetes/$part/." "$root/opt/lab/$part"
done
rm "$root/opt/lab/1.34.3/bin/kubeadm"

mount -t proc proc "$root/proc"
mount -t tmpfs tmpfs "$root/run"
mkdir "$root/run/apt"
mount --bind -o ro "$cache/images/base/apt" "$root/run/apt"
cp "$source/system.sh" "$root/run"
inside() { env -i PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive /usr/sbin/chroot "$root" "$@"; }
inside bash /run/system.sh

# Debian's own initrd starts udev, which takes long under emulation. This one knows its disk.
release=$(ls "$kernel/lib/modules")
inside depmod "$release"
inside modprobe --set-version "$release" --show-depends --all virtio_pci virtio_blk ext4 |
  awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | nl -n rz |
  while read -r order module; do cp "$root$module" "initrd/$order.ko"; done
cp "$kernel/bin/busybox" initrd/bin
cat >initrd/init <<'END'
#!/bin/busybox sh
for module in /*.ko; do busybox insmod "$module"; done
busybox mount -t devtmpfs dev /dev
busybox mount -t ext4 /dev/vda2 /root
exec busybox switch_root /root /sbin/init
END
chmod +x initrd/init
(cd initrd && find . | bin/busybox cpio -o -H newc) >initrd.img
umount --recursive "$root/run" "$root/proc"

cat >syslinux.cfg <<'END'
DEFAULT linux
LABEL linux
  KERNEL vmlinuz
  APPEND initrd=initrd.img root=/dev/vda2 rw console=ttyS0 quiet mitigations=off audit=0 apparmor=0 cryptomgr.notests
END
truncate --size 3G disk.raw
printf '%s\n' 'start=1MiB, size=32MiB, type=e, bootable' 'start=33MiB' | sfdisk --quiet disk.raw
dd if=/usr/lib/syslinux/mbr/mbr.bin of=disk.raw conv=notrunc
mformat -i disk.raw@@1M -T 65536 -h 64 -s 32 -H 2048
mcopy -i disk.raw@@1M "$kernel/boot/vmlinuz-$release" ::vmlinuz
mcopy -i disk.raw@@1M initrd.img syslinux.cfg ::
syslinux --install --offset $((2 ** 20)) disk.raw
mke2fs -q -t ext4 -E "offset=$((33 * 2 ** 20))" -d "$root" disk.raw $((3072 - 33))M
qemu-img convert -O qcow2 disk.raw "$out/debian.qcow2"

cd "$out"
umount "$root"
rm -r build
