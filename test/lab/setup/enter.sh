#!/usr/bin/env bash
# The first thing that runs in the lab's namespaces: gives them their own /run, names and bridges, then runs the command.
set -euo pipefail

cat >"$KUBESTEAD_LAB/hosts" <<HOSTS
127.0.0.1 localhost
192.168.100.1 mirror.lab ghcr.io quay.io registry-1.docker.io github.com
192.168.100.2 london-a
192.168.100.3 london-b
192.168.100.4 london-c
HOSTS
echo "nameserver 192.168.100.1" >"$KUBESTEAD_LAB/resolv.conf"

# /etc/resolv.conf may be a link into /run, which is about to be empty.
resolver=$(realpath --canonicalize-missing /etc/resolv.conf)
mount -t tmpfs -o mode=755 tmpfs /run
mkdir -p /run/sshd /run/netns "$(dirname "$resolver")"
[[ -e $resolver ]] || touch "$resolver"
mount --bind "$KUBESTEAD_LAB/resolv.conf" "$resolver"
mount --bind "$KUBESTEAD_LAB/hosts" /etc/hosts

# nspawn makes cgroups in every hierarchy it sees, so it sees this run's cgroup alone.
mount --bind "$KUBESTEAD_CGROUP" /sys/fs/cgroup

ip link set lo up
# A bridge with no address of its own takes that of a port, and changes it as guests come and go.
ip link add vmbr0 address 02:00:00:00:00:01 type bridge
for host in 1 2 3 4; do ip address add "192.168.100.$host/24" dev vmbr0; done
ip link add vmbr1 address 02:00:00:00:00:02 type bridge
ip address add 172.16.5.1/24 dev vmbr1
# Otherwise a bridge takes the smallest MTU of its ports.
ip link set vmbr0 up mtu 1501 && ip link set vmbr0 mtu 1500
ip link set vmbr1 up mtu 9000

# The caller's proxy is out of reach, and its agent and Proxmox credentials belong to real machines.
unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY SSH_AUTH_SOCK "${!PROXMOX_VE_@}"
exec "$@"
