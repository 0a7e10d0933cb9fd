# shellcheck shell=bash
# The address of a machine on DHCP.
# Takes: DOMAIN, MAC, NETWORK (empty with a bridge), READY_TIMEOUT. For a reservation: HOST_XML.

serves_dhcp() { [[ -n $NETWORK && $(virsh net-dumpxml "$NETWORK") == *'<dhcp>'* ]]; }

# Only libvirt's own DHCP server tells its leases. The agent lists every interface, so the MAC address picks one.
lease_create() {
  local source=agent address deadline=$((SECONDS + READY_TIMEOUT))
  ! serves_dhcp || source=lease
  progress 'waiting for its address' "check DHCP on its network, and watch it boot with virsh console $DOMAIN"
  while :; do
    address=$(virsh domifaddr "$DOMAIN" --full --source "$source" 2>"$SCRATCH/log" |
      awk -v mac="$MAC" '$2 == mac && $3 == "ipv4" && $4 !~ /^169\.254\./ && !found++ { print $4 }') || true
    [[ -z $address ]] || break
    listed "$DOMAIN" list --name || fail 'the domain is not running'
    ((SECONDS < deadline)) || { cat "$SCRATCH/log" >&2 && exit 1; }
    sleep 2
  done
  echo "${address%/*}" >&4
}

is_reserved() { [[ $(virsh net-dumpxml "$NETWORK") == *"<host mac='$MAC'"* ]]; }

# A node is tied to its address, and a laptop may sleep for longer than a lease lasts.
reservation_create() {
  progress 'reserving its address'
  ! serves_dhcp || is_reserved || virsh net-update "$NETWORK" add ip-dhcp-host "$HOST_XML" --live --config
}

reservation_delete() {
  local live=()
  progress 'freeing its address'
  listed "$NETWORK" net-list --all --name && is_reserved || return 0
  ! listed "$NETWORK" net-list --name || live=(--live)
  virsh net-update "$NETWORK" delete ip-dhcp-host "$HOST_XML" --config "${live[@]}"
}
