# shellcheck shell=bash
# Makes the base behave like Debian's cloud image, less what an emulated CPU would spend minutes on.
set -euo pipefail

echo "deb [trusted=yes] file:/run/apt ./" >/etc/apt/sources.list
apt-get update
apt-get install --yes --no-install-recommends qemu-guest-agent unattended-upgrades
echo "deb [trusted=yes] http://mirror.lab/apt ./" >/etc/apt/sources.list

printf '127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n' >/etc/hosts
echo '/dev/vda2 / ext4 noatime 0 0' >/etc/fstab

cat >/etc/cloud/cloud.cfg.d/99-lab.cfg <<'END'
# No other datasource: they probe metadata addresses.
datasource_list: [NoCloud, None]
apt:
  preserve_sources_list: true
locale: false
ssh_genkeytypes: [ed25519]
END

# The lab has no IPv6 router, and every boot would wait for one.
mkdir -p /etc/systemd/network/10-netplan-eth0.network.d
printf '[Network]\nIPv6AcceptRA=no\nLinkLocalAddressing=no\n' >/etc/systemd/network/10-netplan-eth0.network.d/lab.conf

systemctl enable systemd-networkd systemd-resolved
systemctl mask apt-daily{,-upgrade}.timer dpkg-db-backup.timer e2scrub_{all.timer,reap.service} fstrim.timer \
  getty-static.service getty@tty1.service ldconfig.service unattended-upgrades.service
