# shellcheck shell=bash
# Makes the base behave like Debian's cloud image, on the "hardware" that a container has.
set -euo pipefail

put() { install -D -m "${2:-644}" <(cat) "$1"; }
ln -sfn /proc/self/fd /dev/fd

echo "deb [trusted=yes] http://mirror.lab/apt ./" >/etc/apt/sources.list
printf '127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n' >/etc/hosts

put /etc/cloud/cloud.cfg.d/99-lab.cfg <<'END'
# No other datasource: they probe metadata addresses.
datasource_list: [NoCloud, None]
apt:
  preserve_sources_list: true
locale: false
growpart:
  mode: "off"
resize_rootfs: false
# An RSA key would double the time of a boot.
ssh_genkeytypes: [ecdsa, ed25519]
END

put /etc/systemd/network/10-netplan-eth0.network.d/lab.conf <<'END'
[Match]
# A veth has no permanent address to match.
PermanentMACAddress=

[Network]
# The lab has no IPv6 router, and every boot would wait 13 s for one.
IPv6AcceptRA=no
LinkLocalAddressing=no
END

# The packaged unit binds to a virtio port, and a drop-in cannot take a dependency away.
put /etc/systemd/system/qemu-guest-agent.service <<'END'
[Unit]
Description=QEMU Guest Agent (the lab answers for it while this unit runs)
AssertFileIsExecutable=/usr/sbin/qemu-ga

[Service]
ExecStart=/usr/bin/sleep infinity
END

put /etc/modprobe.d/lab.conf <<'END'
# The kernel is the host's, and a guest has no modules to load into it.
install overlay /bin/true
install br_netfilter /bin/true
END

put /usr/lib/lab/hardware 755 <<'END'
#!/bin/sh -e
ln -s /dev/null /dev/kmsg

# A kubelet insists on these values, and the real ones belong to the host.
for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
  file=$(mktemp -p /run/lab)
  echo "${setting#*=}" >"$file"
  chmod 644 "$file"
  mount --bind "$file" "/proc/sys/${setting%=*}"
done

# A new network namespace copies the host's value. A new machine does not forward.
echo 0 >/proc/sys/net/ipv4/ip_forward

# In a container, systemd passes over the devices in /etc/fstab.
[ ! -e /etc/fstab ] || mount --all || true

# On a VM, udev starts the agent when it finds the port.
[ ! -x /usr/sbin/qemu-ga ] || systemctl start --no-block qemu-guest-agent.service
END

put /etc/systemd/system/lab-hardware.service <<'END'
[Unit]
Description=What a VM has and a container lacks
DefaultDependencies=no
Before=sysinit.target systemd-sysctl.service

[Service]
Type=oneshot
RemainAfterExit=yes
RuntimeDirectory=lab
ExecStart=/usr/lib/lab/hardware

[Install]
WantedBy=sysinit.target
END

systemctl enable lab-hardware systemd-networkd systemd-resolved
systemctl mask console-getty.service
