# shellcheck shell=bash
# How a k3s server is asked to do an administrator's work.

ADMIN_KUBECONFIG=/etc/rancher/k3s/k3s.yaml

kube() { k3s kubectl --kubeconfig "$ADMIN_KUBECONFIG" --request-timeout 20s "$@"; }

take_snapshot() { k3s etcd-snapshot save --name "$1"; }

remove_etcd_member() {
  within 60 kube annotate node "$1" --overwrite etcd.k3s.cattle.io/remove=true
  within 120 has_left_etcd "$1"
}

has_left_etcd() {
  [[ -n $(kube get node "$1" --output 'jsonpath={.metadata.annotations.etcd\.k3s\.cattle\.io/removed-node-name}') ]]
}
