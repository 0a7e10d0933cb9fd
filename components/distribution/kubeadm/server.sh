# shellcheck shell=bash
# How a kubeadm server starts the cluster, joins it, restores it and takes an edit.
# Takes: POD_NETWORK.

cluster_config=/etc/kubernetes/kubestead/kubeadm.yaml

# In two halves: the second talks to kubernetes.apiAddress, which a server takes only once its API answers.
start_cluster() {
  begin_first_start
  start_control_plane
  set_up_cluster
}

# start_control_plane [FURTHER_PHASES_TO_SKIP]
start_control_plane() {
  progress 'starting the control plane' 'check kubernetes.imageRepository, serverConfig and kubeadm' kubelet
  kubeadm init --config "$FIRST_START_FILE" --skip-phases \
    "${1:-}wait-control-plane,upload-config,upload-certs,mark-control-plane,bootstrap-token,kubelet-finalize,addon,show-join-command"
  wait_for_kubelet
  wait_for_control_plane
}

set_up_cluster() {
  hold_api_address
  progress 'setting up the cluster' 'see the log' kubelet
  kubeadm init --config "$FIRST_START_FILE" --upload-certs --skip-certificate-key-print --skip-token-print --skip-phases \
    preflight,certs,kubeconfig,etcd,control-plane,kubelet-start,show-join-command
  # The uploaded CA keys would go with their owner, a token of two hours. A server may join years from now.
  within 60 kube --namespace kube-system patch secret kubeadm-certs --type merge \
    --patch '{"metadata":{"ownerReferences":null}}'
  publish_settings
  if [[ -n $POD_NETWORK ]]; then
    progress 'applying the pod network' 'check kubernetes.kubeadm.podNetwork'
    within 60 with_proxy kube apply --server-side --filename "$POD_NETWORK"
  fi
  end_first_server_start
}

shrink_etcd_to_this_server() { fail 'set controlPlane.survivor'; }

# With the kubelet gone, nothing starts them again. etcd writes out all that it has as it ends.
stop_server() {
  [[ -e /etc/systemd/system/kubelet.service ]] || return 0
  systemctl disable --now kubelet
  kill_containers KILL 'kube-(apiserver|controller-manager|scheduler)'
  kill_containers TERM etcd
  within 60 has_etcd_ended
}

has_etcd_ended() { [[ ! -e /var/lib/etcd/member/snap/db ]] || flock --nonblock /var/lib/etcd/member/snap/db true; }

# load_etcd FOLDER: from its etcd.db and pki.tar, or else from the server's own. A failure leaves the server as it was.
load_etcd() {
  local image
  if [[ ! -e $1/etcd.db ]]; then
    export_pki "$1"
    cp /var/lib/etcd/member/snap/db "$1/etcd.db"
  fi
  start_runtime
  systemctl disable kubelet
  progress 'loading the data of etcd' 'it is damaged, or the image of etcd did not come. The old data is in place'
  image=$(kubeadm config images list --config "$cluster_config" | grep /etcd:)
  kubeadm config images pull --config "$cluster_config"
  rm -rf "$1/data"
  ctr --namespace k8s.io containers delete kubestead-restore 2>/dev/null || true
  # The higher revision has every client that still runs drop what it has cached. restic has checked the file's sum.
  ctr --namespace k8s.io run --rm --cpu-shares 0 --mount "type=bind,src=$1,dst=/restore,options=rbind:rw" "$image" kubestead-restore \
    etcdutl snapshot restore /restore/etcd.db --data-dir /restore/data --skip-hash-check --bump-revision 1000000000 \
    --mark-compacted --name "$NODE" --initial-cluster "$NODE=$(peer_url)" --initial-advertise-peer-urls "$(peer_url)" 3>&- 4>&- 9>&-
  if [[ -z $(read_state restoring) ]]; then begin_restoring && put_etcd_aside; else kubeadm reset --force --skip-phases remove-etcd-member; fi
  mkdir -p /etc/kubernetes/pki
  tar --extract --file "$1/pki.tar" --directory /etc/kubernetes/pki
  rm -rf /var/lib/etcd/member
  install -d -m 0700 /var/lib/etcd
  mv "$1/data/member" /var/lib/etcd/member
}

peer_url() { echo "https://${ADDRESS:-$(ip -4 route get 1 | sed -n 's/.* src \([^ ]*\).*/\1/p')}:2380"; }

# start_without_kubelet API_SERVER_FLAG: the kubelet has to run the control plane. Sent to a closed port, it learns of no other pod.
start_without_kubelet() {
  local phase
  write_state kubeadm ''
  begin_first_start
  for phase in certs kubeconfig control-plane; do kubeadm init phase "$phase" all --config "$FIRST_START_FILE"; done
  sed -i "s|^\( *\)- kube-apiserver$|&\n\1- --$1|" /etc/kubernetes/manifests/kube-apiserver.yaml
  sed -i 's|^\( *\)server: \(.*\)|\1server: https://127.0.0.1:1 # \2|' /etc/kubernetes/kubelet.conf
  start_control_plane preflight,certs,kubeconfig,control-plane,
}

start_kubelet() {
  systemctl stop kubelet
  sed -i 's|server: .* # |server: |' /etc/kubernetes/kubelet.conf
  kubeadm init phase control-plane all --config "$FIRST_START_FILE"
  restart_control_plane
  wait_for_control_plane
  set_up_cluster
}

put_etcd_aside() {
  kubeadm reset --force --skip-phases remove-etcd-member
  [[ ! -e /var/lib/etcd/member ]] || { rm -rf /var/lib/etcd-removed && mv /var/lib/etcd/member /var/lib/etcd-removed; }
}

join_as_server() {
  local running
  progress 'asking for the version of the cluster' "the server at $1 does not answer"
  running=$(curl --insecure --silent --show-error --max-time 10 "https://$1:6443/version" | jq --raw-output .gitVersion)
  [[ $running == "$VERSION" ]] ||
    fail "the cluster runs $running; keep kubernetes.version at that until this server has joined, then upgrade"
  run_join
  end_first_server_start
  # It was made from the cluster's copy of the settings, which this `up` may be about to change.
  configure_control_plane
}

end_first_server_start() {
  write_state control-plane "$(control_plane_digest)"
  # Servers run pods like any other node, so load balancers may use them too.
  within 60 kube label node "$NODE" node.kubernetes.io/exclude-from-external-load-balancers-
  end_first_start
}

# Needs no API until the end, so that taking back an edit mends a server which that edit stopped.
configure_control_plane() {
  progress 'configuring the control plane' 'check the last edit of kubernetes.serverConfig'
  # The names in it may have changed. The API server picks up the new one as it runs.
  rm -f /etc/kubernetes/pki/apiserver.{crt,key}
  kubeadm init phase certs apiserver --config "$cluster_config"
  kubeadm init phase control-plane all --config "$cluster_config"
  [[ $(control_plane_digest) == "$(read_state control-plane)" ]] || restart_control_plane
  wait_for_control_plane
  hold_api_address
  progress 'recording the settings in the cluster'
  within 60 kubeadm init phase upload-config kubeadm --config "$cluster_config"
  publish_settings
}

# etcd reads its certificates anew for each connection.
renew_control_plane() {
  kubeadm certs renew all --config "$cluster_config"
  restart_control_plane
}

# Ended here and now: otherwise the old processes would answer the checks that follow.
restart_control_plane() {
  systemctl stop kubelet
  kill_containers KILL 'kube-(apiserver|controller-manager|scheduler)'
  systemctl start kubelet
  write_state control-plane "$(control_plane_digest)"
}

# kill_containers SIGNAL PATTERN
kill_containers() {
  local container
  for container in $(ctr --namespace k8s.io containers list --quiet \
    'labels."io.kubernetes.container.name"~="^'"$2"'$",labels."io.kubernetes.pod.namespace"==kube-system'); do
    ctr --namespace k8s.io tasks kill --signal "$1" "$container" || true
  done
}

control_plane_digest() { cat /etc/kubernetes/{manifests/kube-*.yaml,controller-manager.conf} | sha256sum; }

wait_for_control_plane() {
  local part
  for part in apiserver:6443/readyz controller-manager:10257/healthz scheduler:10259/healthz; do
    progress "waiting for kube-${part%:*}" 'check kubernetes.serverConfig and imageRepository'
    within "$READY_TIMEOUT" curl --insecure --fail --silent --show-error --max-time 5 "https://127.0.0.1:${part#*:}" && continue
    find /var/log/pods -path "*/kube-${part%:*}/*.log" -mmin -15 -exec tail --quiet --lines 5 {} + || true
    return 1
  done
}

publish_settings() {
  within 60 kube apply --server-side --field-manager kubestead --force-conflicts --filename "$OWN_FOLDER/objects.yaml"
  within 60 kube --namespace kube-system delete secrets --selector "kubestead.io/token,kubestead.io/token!=${WORKER_TOKEN%.*}"
}

print_node_token() {
  local hash
  hash=$(openssl x509 -in /etc/kubernetes/pki/ca.crt -pubkey -noout | openssl pkey -pubin -outform der | sha256sum)
  result "sha256:${hash%% *}::${WORKER_TOKEN-}"
}
