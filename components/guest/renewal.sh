# shellcheck shell=bash
# Certificates last a year, and are renewed in the last 120 days of that: by a timer on the node, or else by a run.
# Takes: ROLE.

# Prints valid, due or expired, and when the first of them ends. Nothing for a node that has none to renew. Their start
# tells nothing of their age: k3s and kubeadm copy it from the CA.
state_of_certificates() {
  local file first state=valid
  first=$(for file in $(certificate_files); do sed '/END CERTIFICATE/q' "$file" 2>/dev/null || true; done |
    openssl crl2pkcs7 -nocrl -certfile /dev/stdin 2>/dev/null | openssl pkcs7 -print_certs -text -noout 2>/dev/null |
    sed -n 's/^ *Not After *: //p' | date --file - +%s | sort --numeric-sort | sed -n 1p) || return 0
  [[ -n $first ]] || return 0
  ((first > EPOCHSECONDS + 120 * 86400)) || state=due
  ((first > EPOCHSECONDS)) || state=expired
  echo "$state $first"
}

needs_renewal() { [[ -n $(read_state joined) && $(state_of_certificates) =~ ^(due|expired) ]]; }

renew_now() {
  take_lock
  needs_renewal || return 0
  progress 'renewing certificates'
  renew_certificates
}

renew_if_due() { ! needs_renewal || renew_now; }

# One server at a time, and while the others are well. In the last week that no longer counts: it would stop anyway.
renew_in_turn() {
  local end
  needs_renewal || return 0
  end=$(state_of_certificates | cut -d ' ' -f 2)
  # An API that is only starting, or busy, is no reason to go out of turn.
  if ! within 120 kube get --raw /readyz; then
    ((end > EPOCHSECONDS + 7 * 86400)) || renew_now
    return
  fi
  progress 'waiting for its turn to renew certificates' 'another server is renewing its own'
  within 1800 take_turn
  if within 120 are_servers_well || ((end <= EPOCHSECONDS + 7 * 86400)); then
    renew_now
    within 600 kube get --raw /readyz
  fi
  within 60 kube delete configmap --namespace kube-system kubestead-renewal --ignore-not-found
}

# A server that has died with the turn loses it after 20 minutes.
take_turn() {
  local since
  kube create configmap --namespace kube-system kubestead-renewal --from-literal "since=$EPOCHSECONDS" && return
  since=$(kube get configmap --namespace kube-system kubestead-renewal --output 'jsonpath={.data.since}') || return
  ((EPOCHSECONDS - since < 1200)) || kube delete configmap --namespace kube-system kubestead-renewal
  sleep 5
  return 1
}

are_servers_well() {
  local addresses address
  addresses=$(kube get nodes --selector node-role.kubernetes.io/control-plane --output \
    'jsonpath={.items[*].status.addresses[?(@.type=="InternalIP")].address}') || return
  for address in $addresses; do
    [[ $address == *:* ]] || kube --server "https://$address:6443" --request-timeout 5s get --raw /readyz || return
  done
}
