# shellcheck shell=bash
# New disks for the same domain. libvirt cannot rename a volume, so the old disks are kept aside as copies.
# Takes what domain.sh does.

reimage() {
  local name used
  open_pool
  check_image
  ! is_running || virsh destroy "$DOMAIN"
  free_old_disks
  progress 'putting its disks aside' 'the pool may be full'
  on_failure free_old_disks
  used=$(volumes "${VOLUMES}disk")
  for name in $used; do virsh vol-clone --pool "$POOL" "$name" "${VOLUMES}old-${name#"$VOLUMES"}"; done
  on_failure :
  # Only from here on do the copies count.
  set_title
  progress 'making its new disks' 'the pool may be full'
  for name in $used; do virsh vol-delete "$name" "$POOL"; done
  make_boot_disk
  grow_disks
  upload_seed
  redefine
  start
}

restore_disks() {
  local copy copies name
  open_pool
  progress 'putting its old disks back' 'the pool may be full'
  copies=$(volumes "${VOLUMES}old-")
  [[ -n $copies ]] || fail 'they are gone'
  ! is_running || virsh destroy "$DOMAIN"
  for copy in $copies; do
    name=$VOLUMES${copy#"${VOLUMES}old-"}
    if volume_exists "$name"; then virsh vol-delete "$name" "$POOL"; fi
    virsh vol-clone --pool "$POOL" "$copy" "$name"
  done
  set_title
  free_old_disks
}

free_old_disks() {
  open_pool
  remove_volumes "${VOLUMES}old-"
}
