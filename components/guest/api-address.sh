# shellcheck shell=bash
# Floats kubernetes.apiAddress among the servers with keepalived.
# Takes: API_ADDRESS, ADDRESS.

restart_keepalived() {
  take_lock
  progress 'starting keepalived' 'see its journal' keepalived
  systemctl reset-failed keepalived || true
  systemctl enable keepalived
  systemctl restart keepalived
  hold_api_address
}

hold_api_address() {
  local file=/etc/keepalived/keepalived.conf interface config
  if [[ -z $API_ADDRESS ]]; then
    [[ -z $(read_state api-address) ]] || { systemctl disable --now keepalived && write_state api-address ''; }
    return 0
  fi
  command -v keepalived >/dev/null || install_packages keepalived
  progress "offering to hold $API_ADDRESS" 'no server took the address; VRRP may be blocked' keepalived
  interface=$(ip -oneline -4 address show to "$ADDRESS/32" | awk '{ print $2 }')
  # Multicast, so that the file stays the same when servers come and go. The holder keeps the address while its API is ready.
  config="global_defs {
  vrrp_version 3
  script_user root
  enable_script_security
}
vrrp_script api_answers {
  script \"/usr/bin/curl --insecure --fail $(readyz_login) --silent --max-time 2 --output /dev/null https://127.0.0.1:6443/readyz\"
  interval 2
  timeout 3
  fall 2
  rise 2
}
vrrp_instance kubernetes_api {
  interface $interface
  virtual_router_id $(((${API_ADDRESS##*.} + 254) % 255 + 1))
  state BACKUP
  nopreempt
  virtual_ipaddress {
    $API_ADDRESS/32
  }
  track_script {
    api_answers
  }
}
"
  if [[ $(read_state api-address) != "$API_ADDRESS" ]]; then
    put_file "$file" 0644 "$config"
    systemctl enable keepalived
    systemctl restart keepalived
    write_state api-address "$API_ADDRESS"
  elif ! file_holds "$file" "$config"; then
    put_file "$file" 0644 "$config"
    # A reload leaves the address where it is.
    systemctl reload-or-restart keepalived
  fi
  within 60 curl --insecure --silent --show-error --max-time 2 --output /dev/null "https://$API_ADDRESS:6443/readyz"
}
