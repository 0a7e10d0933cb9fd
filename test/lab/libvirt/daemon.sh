#!/usr/bin/env bash
# daemon.sh <directory>: becomes the lab's libvirtd. Run it in a mount namespace of its own, where its configuration
# and state are under <directory>, and it sees no cgroup and can change nothing of the kernel but its network's settings.
set -euo pipefail
cd "$1"
mkdir -p etc/libvirt work var/{lib/libvirt/images,log,cache} net
cp /etc/{hosts,resolv.conf} etc
mount -t overlay -o "lowerdir=/etc,upperdir=$PWD/etc,workdir=$PWD/work" overlay /etc
for directory in lib log cache; do mount --bind "var/$directory" "/var/$directory"; done

read_only_but() {
  mount --bind "$2" net
  mount --bind -o ro "$1" "$1"
  mount --bind net "$2"
  umount net
}
read_only_but /proc/sys /proc/sys/net
umount --lazy /sys
mount -t sysfs sysfs /sys
read_only_but /sys /sys/devices/virtual/net

# Some cloud machines have a /dev/kvm with no hardware behind it, on which an ordinary guest stops in its boot loader.
[[ ! -e /dev/kvm ]] || grep --quiet --word-regexp 'vmx\|svm' /proc/cpuinfo || mount --bind /dev/null /dev/kvm

# As on a real host, QEMU runs as a user of its own, who cannot read a volume unless libvirt lets it.
getent group kvm >/dev/null || groupadd --system kvm
getent passwd libvirt-qemu >/dev/null || useradd --system --user-group --groups kvm --no-log-init libvirt-qemu
cat >/etc/libvirt/qemu.conf <<'END'
cgroup_controllers = []
namespaces = []
security_driver = "none"
stdio_handler = "file"
END
echo 'auth_unix_rw = "none"' >/etc/libvirt/libvirtd.conf

# These drivers alone: the others would take stock of the machine's devices and firewall.
mkdir drivers
ln -s /usr/lib/x86_64-linux-gnu/libvirt/connection-driver/libvirt_driver_{network,qemu,secret,storage}.so drivers
LIBVIRT_DRIVER_DIR=$PWD/drivers exec /usr/sbin/libvirtd
