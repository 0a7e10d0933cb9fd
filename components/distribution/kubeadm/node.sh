# shellcheck shell=bash
# How a node is installed, joined and upgraded with kubeadm. What only servers do is in server.sh.
# Takes: RELEASE_URL, FIRST_START_CONFIG, IGNORED_CHECKS, WORKER_TOKEN, DERIVED_SECRETS.

OWN_FOLDER=/etc/kubernetes/kubestead
FIRST_START_FILE=$OWN_FOLDER/birth.yaml

service_names() { echo containerd kubelet; }

kube_as_node() { kubectl --kubeconfig /etc/kubernetes/kubelet.conf --request-timeout 10s "$@"; }

# kubeadm lets anyone ask /readyz.
readyz_login() { :; }

# kubeadm's data does not depend on a token.
check_server_token() { :; }

server_token_digest() { :; }

# None of them is ever rotated.
observe_credentials() { :; }

download_release() {
  local arch program
  arch=$(architecture) || fail "Kubernetes has no release for $(uname -m)"
  for program in kubeadm kubelet kubectl; do
    fetch_verified "$program" "$RELEASE_URL/bin/linux/$arch/$program"{,.sha256}
  done
  install_packages containerd containernetworking-plugins iptables jq
  [[ $ROLE != server ]] || install_packages cron
}

install_release() {
  local program file
  SECRETS+=("${DERIVED_SECRETS[@]}")
  download_release
  progress "installing $VERSION"
  for program in kubeadm kubelet kubectl; do
    ! cmp --silent "$(release_dir)/$program" "/usr/local/bin/$program" || continue
    install -D -m 0755 "$(release_dir)/$program" "/usr/local/bin/$program.new"
    mv -f "/usr/local/bin/$program.new" "/usr/local/bin/$program"
  done
  # Every pod network looks for its plugins here, and adds its own.
  mkdir -p /opt/cni/bin
  cp --update --preserve=timestamps --remove-destination /usr/lib/cni/{bridge,host-local,loopback,portmap} /opt/cni/bin
  for file in "$OWN_FOLDER"/registries/*/hosts.toml; do
    [[ " ${NODE_FILES[*]} " == *" $file "* ]] || rm -f "$file"
  done
  ! is_member || keep_bootstrap_login
}

# A kubelet renews its own certificate. One that was off until that had expired asks for another with this.
keep_bootstrap_login() {
  put_file /etc/kubernetes/bootstrap-kubelet.conf 0600 "apiVersion: v1
kind: Config
clusters: [{name: own, cluster: {certificate-authority: /etc/kubernetes/pki/ca.crt, server: '$(awk '$1 == "server:" { print $2 }' /etc/kubernetes/kubelet.conf)'}}]
users: [{name: own, user: {token: '$WORKER_TOKEN'}}]
contexts: [{name: own, context: {cluster: own, user: own}}]
current-context: own
"
}

certificate_files() {
  local own=/var/lib/kubelet/pki/kubelet-client-current.pem
  [[ $ROLE != server ]] || echo /etc/kubernetes/pki/{apiserver{,-etcd-client,-kubelet-client},etcd/{server,peer}}.crt
  openssl x509 -in "$own" -noout -checkend 0 &>/dev/null || echo "$own"
}

renew_certificates() {
  [[ $ROLE != server ]] || renew_control_plane
  systemctl reset-failed kubelet || true
  systemctl restart kubelet
}

# Its settings tell, and a server that joins takes them from the cluster.
encrypts_secrets() { false; }

start_runtime() {
  progress 'starting containerd' 'check kubernetes.registries and kubernetes.kubeadm.containerd' containerd
  modprobe --all overlay br_netfilter
  sysctl --load /etc/sysctl.d/90-kubestead.conf
  systemctl daemon-reload
  systemctl enable --no-reload containerd kubelet kubestead-routes
  systemctl restart containerd
}

# kubeadm refuses a machine that holds the remains of an attempt, so those go first.
begin_first_start() {
  start_runtime
  [[ -z $(read_state kubeadm) ]] || kubeadm reset --force
  write_state kubeadm "$VERSION"
  put_file "$FIRST_START_FILE" 0600 "$FIRST_START_CONFIG"
}

end_first_start() {
  systemctl restart kubestead-routes
  keep_bootstrap_login
  # The kubelet would put them back at every start, and a VM may migrate.
  sed -Ei 's/,?topology\.kubernetes\.io\/(zone|region)=[^," ]*//g; s/(--node-labels=),/\1/' /var/lib/kubelet/kubeadm-flags.env
  rm "$FIRST_START_FILE"
}

join_as_worker() {
  run_join
  end_first_start
}

run_join() {
  local output deadline=$((SECONDS + 120))
  while true; do
    begin_first_start
    progress 'joining with kubeadm' 'the API may be out of reach, or the token, its CA hash or a kubelet option wrong' kubelet
    ! output=$(kubeadm join --config "$FIRST_START_FILE" 2>&1) || break
    echo "$output"
    # An earlier machine of this name counts as Ready for a minute after its end, and kubeadm will not displace it.
    [[ $output == *'status "Ready" already exists'* ]] && ((SECONDS < deadline)) || return 1
    sleep 10
  done
  echo "$output"
}

restart_node() {
  start_runtime
  [[ $(read_state kubeadm) == "$VERSION" ]] || upgrade_node
  progress 'starting the kubelet' 'check the last edit of kubernetes.kubeadm.kubelet or of kubelet-arg' kubelet
  systemctl stop kubelet
  systemctl reset-failed kubelet || true
  systemctl start kubelet
  wait_for_kubelet
  [[ $ROLE != server ]] || configure_control_plane
  systemctl restart kubestead-routes
}

# The first server to get here upgrades the cluster; every other node follows it.
upgrade_node() {
  local action=(node) recorded
  if [[ $ROLE == server ]]; then
    wait_for_control_plane
    hold_api_address
    recorded=$(insist kube --namespace kube-system get configmap kubeadm-config --output 'jsonpath={.data.ClusterConfiguration}')
    grep -qxF "kubernetesVersion: $VERSION" <<<"$recorded" || action=(apply "$VERSION" --yes)
  fi
  progress "upgrading to $VERSION" 'kubeadm puts back a part that fails; check the image repository' kubelet
  kubeadm upgrade "${action[@]}" --ignore-preflight-errors "$IGNORED_CHECKS"
  # Each upgrade leaves a whole copy of etcd's data here, and the snapshot has been taken.
  rm -rf /etc/kubernetes/tmp
  [[ $ROLE != server ]] || write_state control-plane "$(control_plane_digest)"
  write_state kubeadm "$VERSION"
}

wait_for_kubelet() {
  within "$READY_TIMEOUT" kubelet_answers_or_has_given_up
  kubelet_answers
}

kubelet_answers() { curl --fail --silent --show-error --max-time 5 http://127.0.0.1:10248/healthz; }

kubelet_answers_or_has_given_up() { kubelet_answers || (($(systemctl show --value --property NRestarts kubelet) >= 6)); }
