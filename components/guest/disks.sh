# shellcheck shell=bash
# `extraDisks[].mount`. /etc/fstab is the record: each line of ours has an option with the disk's number.
# Takes: MOUNTS, which holds number, folder, file system and possible devices for each disk; HAS_DEVICES.

mount_disks() {
  local folder number wanted=' '
  for ((number = 0; number < ${#MOUNTS[@]}; number += 4)); do wanted+="${MOUNTS[number]}:${MOUNTS[number + 1]} "; done
  while read -r number folder; do
    [[ $wanted == *" $number:$folder "* ]] || forget_mount "$number" "$folder"
  done < <(our_mounts)
  set -- "${MOUNTS[@]}"
  while (($# > 0)); do
    mount_disk "$@"
    shift 4
  done
}

our_mounts() { sed -En 's/^[^# ]+ ([^ ]+) .*,x-kubestead\.disk=([0-9]+) .*/\2 \1/p' /etc/fstab 2>/dev/null || true; }

# The data stays. A disk that is in use stays mounted until the next boot.
forget_mount() {
  progress "unmounting $2"
  umount "$2" || true
  sed -i "/,x-kubestead\.disk=$1 /d" /etc/fstab
  systemctl daemon-reload
}

# mount_disk NUMBER FOLDER FILE_SYSTEM DEVICES
mount_disk() {
  local device type
  progress "mounting extraDisks[$1] at $2"
  if ! grep -qxF "$1 $2" <<<"$(our_mounts)"; then
    device=$(find_disk "$4") || { [[ $HAS_DEVICES == 0 ]] && return; } || fail "the machine has no such disk: $4"
    # Someone has done it by hand.
    ! findmnt --source "$device" --mountpoint "$2" || ! findmnt --fstab --mountpoint "$2" || return 0
    findmnt --source "$device" --mountpoint "$2" || [[ -z $(ls -A "$2" 2>/dev/null) ]] ||
      fail 'that folder holds files, which the disk would hide; move them away, or choose another'
    format_if_blank "$device" "${3:-ext4}" "$1"
    type=$(blkid --probe --output value --match-tag TYPE "$device") || true
    [[ $type =~ ^(${3:-ext[234]|xfs|btrfs})$ ]] || fail "the disk is not blank: it holds ${type:-data}. \
kubestead formats no such disk; if that may go, run \`blkdiscard --force --zeroout $device\`"
    mkdir -p "$2"
    # Before the kubelet, so that no pod writes into the bare folder. It grows with the disk.
    printf '\nUUID=%s %s %s nofail,x-systemd.before=local-fs.target,x-systemd.growfs,x-kubestead.disk=%s 0 2\n' \
      "$(blkid --probe --output value --match-tag UUID "$device")" "$2" "$type" "$1" >>/etc/fstab
    sync /etc/fstab
    systemctl daemon-reload
  fi
  mountpoint --quiet "$2" || mount "$2"
  type=$(findmnt --first-only --noheadings --output FSTYPE --mountpoint "$2")
  [[ $type == "${3:-$type}" ]] || fail "it holds $type, and is never formatted again; put filesystem back"
}

# A volume of the CSI plugin may be in the disk's slot. Only those have a WWN.
find_disk() {
  local link
  for link in $1; do
    [[ -b $link ]] && ! grep -qxF "$(realpath "$link")" <<<"$(realpath -m /dev/disk/by-id/wwn-*)" && realpath "$link" && return
  done
  return 1
}

# format_if_blank DEVICE FILE_SYSTEM NUMBER: blank is no signature, and zeros at both ends. Or our own work, cut short.
format_if_blank() {
  local ends=$((16 * 1024 * 1024)) size force=-F package=e2fsprogs
  size=$(blockdev --getsize64 "$1")
  if [[ $(read_state formatting) != "$3" ]] || blkid --probe "$1"; then
    [[ -z $(wipefs --no-act "$1") ]] && cmp --bytes "$ends" "$1" /dev/zero &&
      cmp --bytes "$ends" "$1" /dev/zero "$((size - ends))" || return 0
  fi
  [[ $2 != xfs ]] || force=-f package=xfsprogs
  command -v "mkfs.$2" || install_packages "$package"
  progress "formatting extraDisks[$3]"
  write_state formatting "$3"
  "mkfs.$2" "$force" "$1"
  write_state formatting ''
}
