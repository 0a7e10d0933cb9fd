# shellcheck shell=bash
# How k3s is downloaded, started, joined and restored.
# Takes: RELEASE_URL, NODE_PASSWORD, BIRTH_CONFIG, RESTORE_ARGUMENTS.

# Read only until the node has joined. Left in place, `cluster-init` could start a second cluster.
newborn_file=/etc/rancher/k3s/config.yaml.d/10-kubestead-birth.yaml
peer_file=/etc/rancher/k3s/config.yaml.d/10-kubestead-peer.yaml

service_name() { if [[ $ROLE == server ]]; then echo k3s; else echo k3s-agent; fi; }

kube_as_node() { k3s kubectl --kubeconfig /var/lib/rancher/k3s/agent/kubelet.kubeconfig --request-timeout 10s "$@"; }

download_release() {
  local arch binary
  arch=$(architecture) || fail "k3s has no release for $(uname -m)"
  if [[ $arch == amd64 ]]; then binary=k3s; else binary=k3s-$arch; fi
  fetch_verified k3s "$RELEASE_URL/$binary" "$RELEASE_URL/sha256sum-$arch.txt" "$binary"
}

install_release() {
  download_release
  if ! cmp --silent "$(release_dir)/k3s" /usr/local/bin/k3s; then
    install -D -m 0755 "$(release_dir)/k3s" /usr/local/bin/k3s.new
    mv -f /usr/local/bin/k3s.new /usr/local/bin/k3s
  fi
  command -v kubectl >/dev/null || ln -s k3s /usr/local/bin/kubectl
  command -v crictl >/dev/null || ln -s k3s /usr/local/bin/crictl
  # The same name always has the same password, so a rebuilt node is not turned away.
  [[ -z $NODE_PASSWORD ]] || put_file /etc/rancher/node/password 0600 "$NODE_PASSWORD"$'\n'
}

start_cluster() { start_newborn 'cluster-init: true' 'check kubernetes.serverConfig'; }

join_as_server() {
  start_newborn "server: https://$1:6443" "check kubernetes.serverConfig; if the log names a duplicate member, \
run \`kubectl delete node $NODE\`"
}

join_as_worker() { start_newborn '' 'the API may be out of reach, or the token or kubernetes.agentConfig wrong'; }

start_newborn() {
  put_file "$newborn_file" 0600 "$BIRTH_CONFIG"
  [[ -z $1 ]] || put_file "$peer_file" 0600 "$1"$'\n'
  start_service "$2"
}

restart_node() {
  if [[ $ROLE == server && $CERTIFICATE_PERIOD != "$(marker certificates)" ]]; then
    progress 'renewing certificates'
    systemctl stop k3s
    k3s certificate rotate
    mark certificates "$CERTIFICATE_PERIOD"
  fi
  start_service 'check the last edit of kubernetes.serverConfig, agentConfig or registries'
}

start_service() {
  local unit
  unit=$(service_name)
  progress 'starting k3s' "$1" "$unit"
  systemctl daemon-reload
  systemctl enable --no-reload "$unit"
  systemctl stop "$unit"
  systemctl reset-failed "$unit" || true
  systemctl start --no-block "$unit"
  within "$READY_TIMEOUT" has_started_or_given_up "$unit"
  systemctl is-active --quiet "$unit"
  rm -f "$newborn_file" "$peer_file"
}

has_started_or_given_up() {
  systemctl is-active --quiet "$1" || (($(systemctl show --value --property NRestarts "$1") >= 6))
}

restore_cluster() {
  local other others
  progress "restoring $RESTORE" 'check the name; a new stack needs controlPlane.serverToken, and the etcd of that version'
  [[ ! -e /etc/systemd/system/multi-user.target.wants/k3s.service ]] || systemctl stop k3s
  rm -rf /var/lib/rancher/k3s/server "$newborn_file" "$peer_file"
  timeout "$READY_TIMEOUT" k3s server --cluster-reset "${RESTORE_ARGUMENTS[@]}" 3>&- 4>&- 9>&-
  start_newborn '' 'check kubernetes.serverConfig'
  # The snapshot remembers every node as Ready. Each live kubelet soon says so again.
  others=$(insist kube get nodes --output name --field-selector "metadata.name!=$NODE")
  for other in $others; do
    within 60 kube patch "$other" --subresource status --patch \
      '{"status":{"conditions":[{"type":"Ready","status":"Unknown","reason":"Restored"}]}}'
  done
}

print_node_token() {
  local file=/var/lib/rancher/k3s/server/agent-token
  progress 'reading the node token' 'k3s wrote no agent token of its own' k3s
  within 60 grep --quiet '::node:' "$file"
  result "$(<"$file")"
}
