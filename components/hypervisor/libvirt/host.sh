# shellcheck shell=bash
# The pool and the network. A pool can carry no metadata, so its UUID says whether this cluster made it.
# Takes: POOL_XML, POOL_UUID, POOL_PATH (empty unless the user chose it), NETWORK (empty with a bridge).

host_create() {
  local path
  [[ -z $NETWORK ]] || open_network
  pool_exists || make_pool
  progress "opening the pool $POOL"
  virsh pool-dumpxml "$POOL" >"$SCRATCH/pool.xml"
  grep --quiet "<pool type='dir'" "$SCRATCH/pool.xml" || fail 'it is no directory pool; name another in libvirt.pool'
  path=$(sed -En 's|^ *<path>(.*)</path>$|\1|p' "$SCRATCH/pool.xml")
  [[ -z $POOL_PATH || $POOL_PATH == "$path" ]] || fail "it exists already, at $path; remove libvirt.poolPath"
  open_pool
  on_failure :
  echo "$path" >&4
}

make_pool() {
  progress "making the pool $POOL" 'check libvirt.poolPath'
  virsh pool-define /dev/stdin <<<"$POOL_XML"
  on_failure forget_pool
  virsh pool-build "$POOL"
  virsh pool-autostart "$POOL"
}

forget_pool() { virsh pool-undefine "$POOL"; }

# Debian ships its default network stopped.
open_network() {
  progress "opening the network $NETWORK"
  listed "$NETWORK" net-list --all --name || fail 'the host has none of that name; set libvirt.network or libvirt.bridge'
  ! listed "$NETWORK" net-list --name || return 0
  virsh net-start "$NETWORK"
  virsh net-autostart "$NETWORK"
}

host_delete() {
  local left
  progress "removing the pool $POOL"
  listed "$POOL_UUID" pool-list --all --uuid || return 0
  open_pool
  virsh pool-refresh "$POOL"
  left=$(volumes)
  [[ -z $left ]] || { progress "leaving the pool $POOL, which still holds volumes" && return; }
  virsh pool-destroy "$POOL"
  [[ -n $POOL_PATH ]] || virsh pool-delete "$POOL"
  forget_pool
}
