#!/usr/bin/env bash
# base.sh <directory>: a Debian 12 root in <directory>/root, and in <directory>/apt the packages a guest can add to it.
set -euo pipefail
export OUT=$1

installed=(
  ca-certificates cloud-init curl dbus iproute2 iptables iputils-ping kmod libnss-myhostname netplan.io openssh-server
  openssl procps sudo systemd systemd-resolved systemd-sysv udev
)
export INSTALLABLE="bzip2 conntrack containerd ethtool hello jq keepalived nftables qemu-guest-agent socat tree unattended-upgrades"

mkdir -p "$OUT/apt/partial"
# shellcheck disable=SC2016 # mmdebstrap's shell expands the hook
mmdebstrap --variant=minbase --include="${installed[*]}" \
  --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  --customize-hook='APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get install --yes --download-only \
    -o Dir::Cache::archives="$OUT/apt" -o APT::Sandbox::User=root $INSTALLABLE' \
  bookworm "$OUT/root" http://deb.debian.org/debian

cd "$OUT/apt"
rm -r partial lock
# apt writes the colon of an epoch as %3a, which a URL would have to escape again.
for file in *%3a*.deb; do mv "$file" "${file/\%3a/_}"; done
apt-ftparchive packages . >Packages
apt-ftparchive -o APT::FTPArchive::Release::Origin=Debian -o APT::FTPArchive::Release::Codename=bookworm release . >../Release
mv ../Release .

# k3s brings its own container runtime. The double borrows these programs, which dpkg does not know are there.
for file in containerd_*.deb runc_*.deb; do
  dpkg-deb --fsys-tarfile "$file" | tar -x -C "$OUT/root" --wildcards './usr/*bin/*'
done

cd "$OUT/root"
rm etc/ssh/ssh_host_* etc/hostname
rm -f var/lib/dbus/machine-id
: >etc/machine-id
ln -sf ../run/systemd/resolve/resolv.conf etc/resolv.conf
