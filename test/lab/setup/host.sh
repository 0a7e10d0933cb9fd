#!/usr/bin/env bash
# host.sh [package]...: installs the Debian packages that the lab runs on the host. It starts and enables no daemon.
# shellcheck source=test/lab/setup/common.sh
source "$(dirname "$0")/common.sh"

packages=(
  ansible-core apt-utils debian-archive-keyring dnsmasq-base iproute2 mmdebstrap nftables openssh-client
  openssh-server openssl procps shellcheck systemd-container tini "$@"
)

mkdir -p "$CACHE"
exec 9>"$CACHE/host.lock"
flock 9

installed=$(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' "${packages[@]}" 2>/dev/null || true)
missing=()
for package in "${packages[@]}"; do
  grep -qx "installed $package" <<<"$installed" || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

if [[ ! -e /usr/sbin/policy-rc.d ]]; then
  trap 'rm -f /usr/sbin/policy-rc.d' EXIT
  install -m 755 <(printf '#!/bin/sh\nexit 101\n') /usr/sbin/policy-rc.d
fi

step "installing ${missing[*]}"
export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
if ! { apt-get update && apt-get install --yes --no-install-recommends "${missing[@]}"; } >"$CACHE/host.log" 2>&1; then
  tail -n 30 "$CACHE/host.log" >&2
  die "apt-get failed, see $CACHE/host.log"
fi

# The lab starts its own sshd. A machine that had none must not come up with one after its next boot.
if [[ " ${missing[*]} " == *" openssh-server "* ]]; then
  systemctl disable ssh.service ssh.socket >>"$CACHE/host.log" 2>&1
fi
