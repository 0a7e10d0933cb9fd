# shellcheck shell=bash
# How a k3s server is asked to do an administrator's work.

ADMIN_KUBECONFIG=/etc/rancher/k3s/k3s.yaml

kube() { k3s kubectl --kubeconfig "$ADMIN_KUBECONFIG" --request-timeout 20s "$@"; }

# k3s only logs a failed write or upload, so it is asked what there is now. It would prune the bucket's snapshots of this
# name, and those may be another cluster's.
take_snapshot() {
  local earlier saved options=()
  earlier=$(list_snapshots | cut -d ' ' -f 1) || true
  [[ $(k3s etcd-snapshot save --help) != *s3-retention* ]] || ! has_bucket_settings || options=(--etcd-s3-retention 0)
  k3s etcd-snapshot save --name "$1" "${options[@]}" || true
  saved=$(list_snapshots | grep "^$1-" | grep -vwFf <(echo "${earlier:-none}")) || true
  [[ $saved == *' file:'* ]] || fail "it was not written; check the server's disk space, and \`journalctl -u k3s\`"
  ! grep -qsx 'etcd-s3: true' /etc/rancher/k3s/config.yaml{,.d/20-kubestead.yaml} || [[ $saved == *' s3:'* ]] ||
    fail 'it did not reach the S3 bucket; mend the bucket, or controlPlane.backup.s3 in an edit of its own'
}

# Beside any such option, k3s passes over etcd-s3-config-secret.
has_bucket_settings() { grep -qs '^etcd-s3-bucket:' /etc/rancher/k3s/config.yaml; }

# Each line: name, address, bytes, time. One that has failed is listed with no bytes. While k3s is down, only the disk tells.
list_snapshots() {
  local folder
  timeout 60 k3s etcd-snapshot ls | awk '$2 ~ /^(file|s3):/ && $3 != "0" { $1 = $1; print }' && return
  folder=$(snapshot_folder)
  [[ ! -d $folder ]] || TZ=UTC find "$folder" -maxdepth 1 -type f -size +0 -printf '%f file://%p %s %TY-%Tm-%TdT%TH:%TM:%.2TSZ\n'
}

snapshot_folder() {
  sed -n 's/^etcd-snapshot-dir: //p' /etc/rancher/k3s/config.yaml 2>/dev/null | grep . || echo /var/lib/rancher/k3s/server/db/snapshots
}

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

# export_cluster FOLDER: all that a restore needs beside the server token. k3s keeps its CAs and keys in etcd.
export_cluster() {
  local name file
  # k3s only logs a failed write, and then one that a dead run has left must not pass for it.
  rm -f "$(snapshot_folder)"/kubestead-export-*
  k3s etcd-snapshot save --name kubestead-export --etcd-s3=false
  read -r name file < <(k3s etcd-snapshot ls --etcd-s3=false |
    awk '$1 ~ /^kubestead-export-/ && $2 ~ /^file:/ && $3 != "0" { print $1, substr($2, 8) }' | sort | tail -n 1)
  if [[ $file == *.zip ]]; then gzip --decompress <"$file"; else cat "$file"; fi >"$1/etcd.db"
  k3s etcd-snapshot delete --etcd-s3=false "$name"
}
