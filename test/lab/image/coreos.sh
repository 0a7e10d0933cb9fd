# shellcheck shell=bash
# Debian in the shape of a Fedora CoreOS template that Ignition has set up. /usr becomes read-only at boot.
set -euo pipefail

for pair in usr/local:usrlocal opt:opt home:home; do
  mv "/${pair%:*}" "/var/${pair#*:}"
  ln -sr "/var/${pair#*:}" "/${pair%:*}"
done

useradd --create-home --home-dir /var/home/core --shell /bin/bash --password '*' core
echo "core ALL=(ALL) NOPASSWD: ALL" >/etc/sudoers.d/core
ssh-keygen -q -t ed25519 -N "" -C core -f /run/out/id_ed25519
install -d -m 700 -o core -g core /var/home/core/.ssh
install -m 600 -o core -g core /run/out/id_ed25519.pub /var/home/core/.ssh/authorized_keys

mkdir /etc/systemd/system/ssh.service.d
cat >/etc/systemd/system/ssh.service.d/host-keys.conf <<'END'
[Service]
ExecStartPre=
ExecStartPre=/usr/bin/ssh-keygen -A
END

cat >/etc/systemd/network/eth0.network <<'END'
[Match]
Name=eth0

[Network]
DHCP=ipv4
IPv6AcceptRA=no
LinkLocalAddressing=no
END

cat >/usr/lib/os-release <<'END'
NAME="Fedora Linux"
ID=fedora
VARIANT_ID=coreos
PRETTY_NAME="Debian in the shape of Fedora CoreOS"
END

dpkg-deb --fsys-tarfile /run/apt/qemu-guest-agent_*.deb | tar -x -C / ./usr/sbin/qemu-ga

find /etc/systemd /usr/lib/systemd \
  \( -name 'cloud-*' -o -name 'netplan*' -o -name 'apt-*' -o -name 'dpkg-*' \) -prune -exec rm -r {} +
rm -rf /usr/bin/{apt,cloud-,dpkg,py}* /usr/sbin/{dpkg*,netplan} /etc/{apt,cloud,debian_version,dpkg,netplan} \
  /var/lib/{apt,cloud,dpkg}
