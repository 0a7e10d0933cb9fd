# shellcheck shell=bash
# How a kubeadm server starts the cluster, joins it and takes an edit.
# Takes: POD_NETWORK.

cluster_config=/etc/kubernetes/kubestead/kubeadm.yaml

# In two halves: the second talks to kubernetes.apiAddress, which a server takes only once its API answers.
start_cluster() {
  begin_first_start
  progress 'starting the control plane' 'check kubernetes.imageRepository, serverConfig and kubeadm' kubelet
  kubeadm init --config "$FIRST_START_FILE" --skip-phases \
    wait-control-plane,upload-config,upload-certs,mark-control-plane,bootstrap-token,kubelet-finalize,addon,show-join-command
  wait_for_kubelet
  wait_for_control_plane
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

restore_cluster() { fail 'kubestead restores only k3s; see docs/kubeadm.md'; }

shrink_etcd_to_this_server() { restore_cluster; }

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
  local container
  systemctl stop kubelet
  for container in $(ctr --namespace k8s.io containers list --quiet \
    'labels."io.kubernetes.container.name"~="^kube-(apiserver|controller-manager|scheduler)$",labels."io.kubernetes.pod.namespace"==kube-system'); do
    ctr --namespace k8s.io tasks kill --signal KILL "$container" || true
  done
  systemctl start kubelet
  write_state control-plane "$(control_plane_digest)"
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
  result "sha256:${hash%% *}::$WORKER_TOKEN"
}
