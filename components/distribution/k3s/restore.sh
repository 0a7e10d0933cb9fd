# shellcheck shell=bash disable=SC2154 # a script's libraries share their variables
# How a k3s server gives up its etcd, or takes another.

server_folder=/var/lib/rancher/k3s/server
no_agent_file=/etc/rancher/k3s/config.yaml.d/40-kubestead-restoring.yaml

stop_server() { [[ ! -e /etc/systemd/system/k3s.service ]] || systemctl disable --now k3s; }

put_etcd_aside() {
  local data=$server_folder/db
  stop_server
  rm -f "$no_agent_file"
  [[ ! -e $data/etcd ]] || { rm -rf "$data/etcd-removed" && mv "$data/etcd" "$data/etcd-removed"; }
}

# load_etcd FOLDER: from its etcd.db, or else from the server's own data. After a failure the server has what it had.
load_etcd() {
  local earlier=$STATE/before-restore.tar parts=("$server_folder"/{db/etcd,tls,cred,token} "$encryption_file") options=()
  [[ -n $(read_state restoring) ]] || tar --create --absolute-names --ignore-failed-read --file "$earlier" "${parts[@]}"
  begin_restoring
  if [[ -e $1/etcd.db ]]; then
    rm -rf "${parts[@]}"
    ! grep --quiet --text --extended-regexp 'k8s:enc:(aescbc|secretbox):v1:(aescbc|secretbox)key' "$1/etcd.db" || set_encryption 1
    options=(--cluster-reset-restore-path="$1/etcd.db" --etcd-s3=false)
  fi
  reset_etcd "${options[@]}" && return
  rm -rf "${parts[@]}"
  tar --extract --absolute-names --file "$earlier"
  give_up_restoring
  return 1
}

reset_etcd() {
  rm -f "$first_start_file" "$peer_file" "$no_agent_file" "$server_folder/db/reset-flag"
  timeout "$READY_TIMEOUT" k3s server --cluster-reset "$@" 3>&- 4>&- 9>&-
}

# start_without_kubelet API_SERVER_FLAG
start_without_kubelet() {
  put_file "$no_agent_file" 0600 "{disable-agent: true, kube-apiserver-arg+: ['$1']}"
  start_service 'check kubernetes.serverConfig'
}

start_kubelet() {
  rm "$no_agent_file"
  start_first_time '' 'check kubernetes.serverConfig'
}

shrink_etcd_to_this_server() {
  progress 'making this server the only member of etcd' 'check controlPlane.serverToken'
  systemctl stop k3s
  reset_etcd
  start_first_time '' 'check kubernetes.serverConfig'
}
