#!/bin/sh
# Becomes one Proxmox host's sshd. Run in a private mount namespace: the host's directories hide the machine's own.
set -eu
root=$1 shared=$2 address=$3
cd "$root"
mkdir -p var/lib/vz mnt/pve/shared run/sshd root usr/local/sbin

mount -n --bind "$shared" mnt/pve/shared
mount -n --bind etc/shadow /etc/shadow
for directory in var/lib run mnt root usr/local/sbin; do
  mount -n --no-canonicalize --rbind "$directory" "/$directory"
done

# A real host drops some logins once ten are pending. This one drops them all.
exec /usr/sbin/sshd -D -e -f /dev/null -h /run/host_key \
  -o "ListenAddress=$address:22" -o PidFile=none -o StrictModes=no -o UsePAM=no -o MaxStartups=10 \
  -o PermitRootLogin=yes -o PasswordAuthentication=yes -o "Subsystem=sftp internal-sftp"
