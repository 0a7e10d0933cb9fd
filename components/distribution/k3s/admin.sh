# shellcheck shell=bash
# How a k3s server is asked to do an administrator's work.

ADMIN_KUBECONFIG=/etc/rancher/k3s/k3s.yaml

kube() { k3s kubectl --kubeconfig "$ADMIN_KUBECONFIG" --request-timeout 20s "$@"; }

# k3s only logs a failed upload, so the bucket is asked.
take_snapshot() {
  local earlier
  earlier=$(snapshots_in_bucket)
  k3s etcd-snapshot save --name "$1"
  grep -qsx 'etcd-s3: true' /etc/rancher/k3s/config.yaml{,.d/20-kubestead.yaml} || return 0
  snapshots_in_bucket | grep -vxF "$earlier" | grep "^$1-" ||
    fail 'it did not reach the S3 bucket; mend the bucket, or controlPlane.backup.s3 in an edit of its own'
}

# Each line: name, address, bytes, time.
list_snapshots() { k3s etcd-snapshot ls | awk '$2 ~ /^(file|s3):/'; }

snapshots_in_bucket() { k3s etcd-snapshot ls | awk '$2 ~ /^s3:/ { print $1 }' || true; }

# k3s keeps etcd in step with its Nodes. This lists the workers too.
etcd_members() {
  kube get nodes --output 'jsonpath={range .items[*]}{.metadata.name} {.metadata.annotations.etcd\.k3s\.cattle\.io/remove}{.metadata.annotations.etcd\.k3s\.cattle\.io/removed-node-name}{"\n"}{end}' |
    awk 'NF == 1'
}

remove_etcd_member() {
  local known
  known=$(insist kube get node "$1" --ignore-not-found --output name)
  [[ -n $known ]] || return 0
  within 60 kube annotate node "$1" --overwrite etcd.k3s.cattle.io/remove=true
  within 120 has_left_etcd "$1"
}

has_left_etcd() {
  [[ -n $(kube get node "$1" --output 'jsonpath={.metadata.annotations.etcd\.k3s\.cattle\.io/removed-node-name}') ]]
}
