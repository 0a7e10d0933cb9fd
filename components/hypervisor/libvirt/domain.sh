# shellcheck shell=bash
# One domain and its volumes. It is ours if its metadata holds CLUSTER_ID.
# Takes: DOMAIN, CLUSTER_ID, NAMESPACE, VOLUMES (how the name of each begins), DISKS (name and GiB, the boot disk first),
# KVM_XML (empty to emulate), EMULATED_XML. To create: BASE, SEED, SEED_FILES, TITLE. Later: HARDWARE, SHUTDOWN_TIMEOUT.

domain_exists() { listed "$DOMAIN" list --all --name; }
is_running() { listed "$DOMAIN" list --name; }

# A running domain answers with the metadata that it was started with.
has_mark() {
  local metadata
  metadata=$(virsh metadata "$DOMAIN" "$NAMESPACE" 2>&1) || [[ $metadata == *'metadata not found'* ]] || fail "$metadata"
  [[ $metadata == *" $1=\"$2\""* ]]
}

domain_create() {
  progress 'looking for the name'
  open_pool
  if domain_exists; then
    has_mark cluster "$CLUSTER_ID" || fail "a domain of that name is not this cluster's; rename it, or change this name. If this stack has lost its state, see docs/recovery.md"
    # Left by an `up` that was cut off. Its disks are kept, in case it was more than that.
    is_running || undefine
  fi
  is_running || make_domain
  virsh autostart "$DOMAIN"
  virsh domuuid "$DOMAIN" >&4
}

make_domain() {
  local used is_new=''
  used=$(paths_in_use)
  [[ $used != *"$VOLUMES"* ]] || fail 'another domain uses its volumes; if that is this one renamed, rename it back'
  if ! volume_exists "${DISKS[0]}"; then
    check_image
    # Pulumi records nothing of a failed create, so whatever that left would outlive a destroy.
    on_failure domain_delete
    make_boot_disk
    is_new=1
  fi
  grow_disks
  upload_seed
  define
  # Disks that have outlived their domain may hold data, so that domain is not called blank.
  [[ -n $is_new ]] || TITLE=${TITLE%%,*}
  set_title
  start
  on_failure :
}

check_image() {
  local size
  progress 'making the boot disk' "if the base volume is gone, run pulumi up --replace '**::*-libvirt-image'"
  size=$(capacity_of "$BASE")
  ((size <= DISKS[1] * 2 ** 30)) || fail "the image is larger than disk; give $(((size - 1) / 2 ** 30 + 1))G or more"
}

make_boot_disk() {
  virsh vol-create-as "$POOL" "${DISKS[0]}" "${DISKS[1]}G" --format qcow2 --backing-vol "$BASE" --backing-vol-format qcow2
}

set_title() {
  virsh desc "$DOMAIN" --config --title -- "$TITLE"
  ! is_running || virsh desc "$DOMAIN" --live --title -- "$TITLE"
}

# For each of SOUGHT, a record that ends in a NUL. It is empty unless the domain is there, and ours.
print_domains() {
  local volume
  progress 'looking at the domains'
  for DOMAIN in "${SOUGHT[@]}"; do
    if domain_exists && has_mark cluster "$CLUSTER_ID"; then
      virsh dumpxml "$DOMAIN"
      for volume in $(volumes "$MARK$DOMAIN.disk" || true); do
        echo "<capacity $(cut -d . -f 3 <<<"$volume") $(capacity_of "$volume")"
      done
    fi
    printf '\0'
  done >&4
}

grow_disks() {
  local capacity
  set -- "${DISKS[@]}"
  while (($# > 0)); do
    if volume_exists "$1"; then
      capacity=$(capacity_of "$1")
      ((capacity >= $2 * 2 ** 30)) || virsh vol-resize "$1" "$2G" --pool "$POOL"
    else
      [[ $1 != "${DISKS[0]}" ]] || fail "its boot disk is gone; undefine the domain, and the next \`pulumi up\` makes it anew"
      virsh vol-create-as "$POOL" "$1" "$2G" --format qcow2
    fi
    shift 2
  done
}

define() {
  local xml=$KVM_XML
  progress 'defining the domain'
  if [[ -z $xml ]] || ! virsh domcapabilities --virttype kvm --arch x86_64 2>/dev/null; then
    progress 'defining the domain with an emulated CPU, many times slower than KVM'
    xml=$EMULATED_XML
  fi
  virsh define --validate /dev/stdin <<<"$xml"
}

# The title is our note, and no part of the XML.
redefine() {
  TITLE=$(virsh dumpxml "$DOMAIN" --inactive | sed -n 's|^  <title>\(.*\)</title>$|\1|p')
  define
  [[ -z $TITLE ]] || set_title
}

start() {
  open_pool
  progress 'starting the domain' "check memory, cpuType and the network against the host's"
  virsh start "$DOMAIN"
}

stop() {
  local deadline=$((SECONDS + SHUTDOWN_TIMEOUT))
  progress 'shutting down'
  virsh shutdown "$DOMAIN" || true
  while is_running && ((SECONDS < deadline)); do sleep 1; done
  ! is_running || virsh destroy "$DOMAIN"
}

undefine() { virsh undefine "$DOMAIN" --managed-save --snapshots-metadata --nvram; }

domain_delete() {
  progress 'removing the domain'
  if domain_exists && has_mark cluster "$CLUSTER_ID"; then
    # In this order, since a domain that was undefined by hand goes as it stops.
    ! is_running || virsh destroy "$DOMAIN"
    ! domain_exists || undefine
  fi
  pool_exists || return 0
  open_pool
  remove_volumes "$VOLUMES"
}

remove_remains() {
  progress 'removing volumes that no domain uses'
  pool_exists || return 0
  open_pool
  remove_volumes "$MARK"
}

reboot_domain() {
  local starts=0
  progress 'checking the hardware'
  open_pool
  before=$(virsh dumpxml "$DOMAIN" --inactive --security-info)
  redefine
  on_failure restore_hardware
  # Twice at most: a domain that was saved to disk comes back with its old hardware.
  until ((starts > 0)) && is_running && has_mark hardware "$HARDWARE"; do
    ! is_running || stop
    progress 'growing the disks' 'the pool may be full'
    grow_disks
    start
    ((++starts < 3)) || fail 'it does not stay up with the new hardware'
  done
}

# A machine that cannot start with the new hardware is better off with the old.
restore_hardware() {
  progress 'going back to the old hardware'
  virsh define /dev/stdin <<<"$before"
  is_running || virsh start "$DOMAIN"
}
