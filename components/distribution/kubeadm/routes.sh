# shellcheck shell=bash
# The default pod network, run as a service on every node: a bridge for the node's own pods, and a route to each other
# node's. It acts only in a cluster that has the ConfigMap kubestead-routes.

as_node() { kubectl --kubeconfig /etc/kubernetes/kubelet.conf --request-timeout 1m "$@"; }

keep_routes() {
  local pods rule refusals=0
  until pods=$(as_node --namespace kube-system get configmap kubestead-routes --output 'jsonpath={.data.podCidr}' 2>&1); do
    # An API server that has just started refuses everyone for a moment.
    if [[ $pods == *'(Forbidden)'* ]] && ((++refusals == 30)); then
      echo 'This cluster has a pod network of its own.'
      return
    fi
    sleep 2
  done
  rule=(POSTROUTING --table nat --source "$pods" ! --destination "$pods" --jump MASQUERADE --random-fully)
  # Each watch begins with the whole list and lasts a minute, so whatever was flushed meanwhile comes back.
  while true; do
    iptables --wait --check "${rule[@]}" 2>/dev/null || iptables --wait --append "${rule[@]}"
    as_node get nodes --watch --output-watch-events --output \
      'jsonpath={.type},{.object.spec.podCIDR},{.object.status.addresses[?(@.type=="InternalIP")].address}{"\n"}' |
      follow_nodes || true
    sleep 1
  done
}

follow_nodes() {
  local event range address
  while IFS=', ' read -r event range address _; do
    [[ $range == */* && -n $address ]] || continue
    if [[ $event == DELETED ]]; then
      ip route delete "$range" via "$address" || true
    elif [[ -n $(ip -oneline address show to "$address/32") ]]; then
      offer_range "$range"
    else
      ip route replace "$range" via "$address" || true
    fi
  done
}

# Leases live in /run, since no pod outlives a boot.
offer_range() {
  local file=/etc/cni/net.d/10-kubestead.conflist
  ! grep -qsF "\"$1\"" "$file" || return 0
  mkdir -p "${file%/*}"
  jq --null-input --arg range "$1" '{cniVersion: "1.0.0", name: "kubestead", plugins: [
    {type: "bridge", bridge: "cni0", isDefaultGateway: true, forceAddress: true, hairpinMode: true,
      ipam: {type: "host-local", subnet: $range, dataDir: "/run/cni"}},
    {type: "portmap", capabilities: {portMappings: true}}]}' >"$file.new"
  mv "$file.new" "$file"
}
