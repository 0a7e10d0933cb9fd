# shellcheck shell=bash
# An nftables table of our own. It closes the ports that docs/security.md lists, and leaves all else to other tables.
# Takes: HAS_FIREWALL; then SSH_SOURCES, API_SOURCES, NODE_PORT_SOURCES, FIXED_NODES, OTHER_NODES, TRUSTS_OWN_SUBNETS,
# POD_RANGE, NODE_PORTS. KEEPS_DEPARTING while a node that has left the settings is still in the cluster.

set_up_firewall() {
  local file=/etc/kubestead/firewall.nft unit=/etc/systemd/system/kubestead-firewall.service fixed
  if ((!HAS_FIREWALL)); then
    [[ -e $unit ]] || return 0
    nft 'add table inet kubestead; delete table inet kubestead'
    systemctl disable kubestead-firewall
    rm -f "$file" "$STATE/fixed-nodes" "$unit"
    return
  fi
  command -v nft >/dev/null || install_packages nftables
  progress 'setting up the firewall' 'nftables refuses its rules'
  refuse_lockout
  fixed=${FIXED_NODES[*]}
  ((!${KEEPS_DEPARTING:-0})) || fixed=$(xargs -n 1 <<<"$fixed $(read_state fixed-nodes)" | sort --unique | xargs)
  put_file "$file.new" 0644 "$(firewall_rules "$fixed")"
  nft --file "$file.new"
  mv "$file.new" "$file"
  write_state fixed-nodes "$fixed"
  # Debian's own service empties every table as it starts.
  put_file "$unit" 0644 "[Unit]
Description=Closes this node's ports, set up by kubestead
DefaultDependencies=no
After=local-fs.target nftables.service
PartOf=nftables.service
Before=network-pre.target
Wants=network-pre.target
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=$(command -v nft) --file $file
[Install]
WantedBy=sysinit.target
"
  systemctl enable --now kubestead-firewall
}

# address_set NAME RANGE...
address_set() {
  local IFS=,
  echo "set $1 { type ipv4_addr; flags interval; auto-merge; ${2:+"elements = { ${*:2} };"} }"
}

# firewall_rules FIXED_NODES: one transaction, so no packet meets a table that is half there.
firewall_rules() {
  local fixed subnets=()
  read -ra fixed <<<"$1"
  ((!TRUSTS_OWN_SUBNETS)) || mapfile -t subnets < <(ip -4 route show proto kernel scope link | awk '$1 ~ /\// && $3 !~ /^(cni|flannel|docker)/ { print $1 }')
  echo "add table inet kubestead
delete table inet kubestead
table inet kubestead {
  $(address_set ssh_sources "${SSH_SOURCES[@]}")
  $(address_set api_sources "${API_SOURCES[@]}")
  $(address_set node_port_sources "${NODE_PORT_SOURCES[@]}")
  $(address_set etcd_sources "$POD_RANGE" "${fixed[@]}")
  $(address_set cluster "$POD_RANGE" "${fixed[@]}" "${OTHER_NODES[@]}" "${subnets[@]}")
  chain input {
    type filter hook input priority filter - 10
    iif lo accept
    ct state established,related accept
    tcp dport 22 ip saddr @ssh_sources accept
    tcp dport 2379-2380 ip saddr @etcd_sources accept
    tcp dport { 22, 2379-2380 } drop
    ip saddr @cluster accept
    tcp dport 6443 ip saddr @api_sources accept
    tcp dport { 179, 2381, 4240, 5001, 6443-6444, 7472, 7946, 10249-10259 } drop
    udp dport { 4789, 7946, 8472, 51820-51821, 51871 } drop
    meta l4proto { 4, 112 } drop comment \"IP in IP, and VRRP\"
  }
  # Before kube-proxy sends such a packet on to a pod.
  chain node_ports {
    type filter hook prerouting priority dstnat - 10
    iif lo accept
    ct state established,related accept
    ip saddr @cluster accept
    ip saddr @node_port_sources accept
    meta l4proto { tcp, udp, sctp } th dport $NODE_PORTS fib daddr type local drop
  }
}"
}

# Tried in a table that has no chain, so a list that would shut this run out never counts, not even for a moment.
refuse_lockout() {
  local address is_listed=1
  address=$(ssh_client_address)
  [[ -n $address ]] || return 0
  nft --file /dev/stdin <<<"add table inet kubestead_trial
delete table inet kubestead_trial
table inet kubestead_trial {
  $(address_set ssh_sources "${SSH_SOURCES[@]}")
}"
  nft get element inet kubestead_trial ssh_sources "{ $address }" || is_listed=0
  nft delete table inet kubestead_trial
  ((is_listed)) || fail "this run's SSH comes from $address, which firewall.ssh lacks; add that. The firewall is as it was"
}

# sudo keeps that variable from us. A clone's first boot has none.
ssh_client_address() {
  local process=$$
  while ((process > 1)); do
    ! tr '\0' '\n' <"/proc/$process/environ" | sed -n 's/^SSH_CONNECTION=\([^ ]*\).*/\1/p' | grep . || return 0
    process=$(awk '$1 == "PPid:" { print $2 }' "/proc/$process/status")
  done
}
