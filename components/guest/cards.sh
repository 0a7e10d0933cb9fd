# shellcheck shell=bash
# The further cards of `networks`. cloud-init could set one up only at the first boot, and would take a lease's routes.
# Takes: CARDS, which holds MAC address, address and MTU for each; HAS_DEVICES.

set_up_cards() {
  local number=0 file mac files=() macs=() stem=/etc/systemd/network/05-kubestead
  ((${#CARDS[@]} > 0)) || compgen -G "$stem-*.network" || return 0
  progress 'setting up its further cards' 'networks needs systemd-networkd in the image' systemd-networkd
  set -- "${CARDS[@]}"
  while (($# > 0)); do
    ((++number))
    mac=${1:-$(mac_of_card "$number")} file=$stem-$number.network
    file_holds "$file" "$(card_config "$mac" "$2" "$3")" || put_file "$file" 0644 "$(card_config "$mac" "$2" "$3")"
    files+=("$file") macs+=("$mac")
    shift 3
  done
  for file in "$stem"-*.network; do [[ " ${files[*]} " == *" $file "* ]] || rm "$file"; done
  systemctl enable --now --no-reload systemd-networkd
  networkctl reload
  [[ $HAS_DEVICES == 1 ]] || return 0
  for number in "${!macs[@]}"; do
    progress "waiting for the address of networks[$number]" 'check its bridge and VLAN, and DHCP there' systemd-networkd
    within 60 has_address "${macs[number]}"
  done
}

# A clone's MAC addresses are made as it is. The kernel numbers its cards in the order of their slots.
mac_of_card() { ip -oneline link | sed -n 's|.* link/ether \([^ ]*\) .*|\1|p' | sed -n "$(($1 + 1))p" | grep .; }

# card_config MAC ADDRESS MTU
card_config() {
  printf '[Match]\nMACAddress=%s\nType=ether\n[Link]\n%s\n[Network]\nIPv6AcceptRA=no\nLinkLocalAddressing=no\n' "$1" "${3:+MTUBytes=$3}"
  [[ $2 == dhcp ]] || { echo "Address=$2" && return; }
  printf 'DHCP=ipv4\n[DHCPv4]\nClientIdentifier=mac\n'
  printf 'Use%s=no\n' Gateway Routes DNS NTP Hostname
}

has_address() {
  local name
  name=$(ip -oneline link | awk -F '[ :@]+' -v mac="$1" 'index($0, "link/ether " mac) && !found++ { print $2 }')
  [[ -n $name && -n $(ip -4 -oneline address show dev "$name") ]]
}
