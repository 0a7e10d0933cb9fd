# shellcheck shell=bash
# How a kubeadm server is asked to do an administrator's work.

ADMIN_KUBECONFIG=/etc/kubernetes/admin.conf
snapshots=/var/backups/etcd

# The kubeconfig names the cluster's address, which may be on its way to another server.
kube() { kubectl --kubeconfig "$ADMIN_KUBECONFIG" --server https://127.0.0.1:6443 --request-timeout 20s "$@"; }

# ask_etcd PATH JSON: through etcd's own HTTP gateway, which works while Kubernetes does not.
ask_etcd() {
  local pki=/etc/kubernetes/pki/etcd
  curl --fail --silent --show-error --speed-limit 1 --speed-time 20 --cacert "$pki/ca.crt" \
    --cert "$pki/healthcheck-client.crt" --key "$pki/healthcheck-client.key" --data "$2" "https://127.0.0.1:2379/v3/$1"
}

# A whole snapshot ends in the SHA-256 of all that comes before.
take_snapshot() {
  local part=$snapshots/.$1
  install -d -m 0700 "$snapshots"
  ask_etcd maintenance/snapshot '{}' | jq --raw-output .result.blob | base64 --decode >"$part"
  [[ $(head -c -32 "$part" | sha256sum) == "$(tail -c 32 "$part" | od -An -v -tx1 | tr -d ' \n')  -" ]]
  mv "$part" "$snapshots/$1-$(uname -n)-$(date +%s)"
}

snapshot_folder() { echo "$snapshots"; }

# Each line: name, address, bytes, time.
list_snapshots() {
  [[ ! -d $snapshots ]] || TZ=UTC find "$snapshots" -type f ! -name '.*' -printf '%f file://%p %s %TY-%Tm-%TdT%TH:%TM:%.2TSZ\n'
}

# take_scheduled_snapshot HOW_MANY_TO_KEEP
take_scheduled_snapshot() {
  take_snapshot scheduled
  printf '%s\n' "$snapshots"/scheduled-* | head -n "-$1" | xargs --no-run-if-empty rm
}

etcd_members() { ask_etcd cluster/member/list '{}' | jq --raw-output '.members[].name // empty'; }

remove_etcd_member() {
  within 120 ask_etcd_to_remove "$1"
  # kubeadm finds etcd's members by their pods, which would outlast the Node by a minute.
  within 60 kube --namespace kube-system delete pod "etcd-$1" --ignore-not-found --force --wait=false
}

ask_etcd_to_remove() {
  local member
  member=$(ask_etcd cluster/member/list '{}' | jq --arg name "$1" '.members[] | select(.name == $name) | {ID}') || return
  [[ -z $member ]] || ask_etcd cluster/member/remove "$member"
}

# export_cluster FOLDER: all that a restore needs beside the server token.
export_cluster() {
  take_snapshot export
  mv "$(printf '%s\n' "$snapshots"/export-* | tail -n 1)" "$1/etcd.db"
  export_pki "$1"
}

export_pki() { tar --create --file "$1/pki.tar" --directory /etc/kubernetes/pki {ca,front-proxy-ca,etcd/ca}.{crt,key} sa.{key,pub}; }
