# shellcheck shell=bash
# How k3s is downloaded, started and joined.
# Takes: RELEASE_URL, NODE_PASSWORD, FIRST_START_CONFIG, SERVER_SECRET, ROTATES_SERVER_TOKEN, CLIENT_CA, CLIENT_CA_KEY,
# ENCRYPTION_CONFIG, ENCRYPTS_SECRETS.

# Read only until the node has joined. Left in place, `cluster-init` could start a second cluster.
first_start_file=/etc/rancher/k3s/config.yaml.d/10-kubestead-birth.yaml
peer_file=/etc/rancher/k3s/config.yaml.d/10-kubestead-peer.yaml
# All servers must agree with their data on this. So it follows that, and no setting or default of today's.
encryption_file=/etc/rancher/k3s/config.yaml.d/30-kubestead-encryption.yaml

service_names() { if [[ $ROLE == server ]]; then echo k3s; else echo k3s-agent; fi; }

kube_as_node() { k3s kubectl --kubeconfig /var/lib/rancher/k3s/agent/kubelet.kubeconfig --request-timeout 10s "$@"; }

# What curl needs in order to get a true answer from /readyz.
readyz_login() { echo --cert /var/lib/rancher/k3s/server/tls/client-admin.crt --key /var/lib/rancher/k3s/server/tls/client-admin.key; }

# Another token cannot decrypt the cluster's data, so this server would never start again. With a rotation, the plan sees to that.
check_server_token() {
  systemctl is-active --quiet k3s && ((!ROTATES_SERVER_TOKEN)) || return 0
  progress 'checking the server token'
  [[ $(</var/lib/rancher/k3s/server/token) == *"::server:$SERVER_SECRET" ]] ||
    fail "the cluster runs with another one; set controlPlane.serverToken to that, which is in \
/var/lib/rancher/k3s/server/token on this server"
}

download_release() {
  local arch binary
  arch=$(architecture) || fail "k3s has no release for $(uname -m)"
  if [[ $arch == amd64 ]]; then binary=k3s; else binary=k3s-$arch; fi
  fetch_verified k3s "$RELEASE_URL/$binary" "$RELEASE_URL/sha256sum-$arch.txt" "$binary"
}

install_release() {
  local tool
  download_release
  if ! cmp --silent "$(release_dir)/k3s" /usr/local/bin/k3s; then
    install -D -m 0755 "$(release_dir)/k3s" /usr/local/bin/k3s.new
    mv -f /usr/local/bin/k3s.new /usr/local/bin/k3s
  fi
  # The type exists only where a container policy is installed.
  if selinuxenabled 2>/dev/null; then chcon --type container_runtime_exec_t /usr/local/bin/k3s || true; fi
  for tool in kubectl crictl ctr; do command -v "$tool" >/dev/null || ln -s k3s "/usr/local/bin/$tool"; done
  # The same name always has the same password, so a rebuilt node is not turned away.
  [[ -z $NODE_PASSWORD ]] || put_file /etc/rancher/node/password 0600 "$NODE_PASSWORD"$'\n'
}

encrypts_secrets() { [[ -s $encryption_file ]]; }

set_encryption() { if [[ $1 == 1 && -n $ENCRYPTION_CONFIG ]]; then put_file "$encryption_file" 0600 "$ENCRYPTION_CONFIG"; else rm -f "$encryption_file"; fi; }

# put_client_ca FOLDER BUNDLE KEY
put_client_ca() {
  put_file "$1/client-ca.crt" 0600 "$(grep . <<<"$2")"$'\n'
  put_file "$1/client-ca.key" 0600 "${3%$'\n'}"$'\n'
}

# Digests only. That of a certificate is of its base64, in one line.
observe_credentials() {
  local folder=/var/lib/rancher/k3s text
  say client-cas "$(awk '/BEGIN/ { text = "" } !/-----/ { text = text $0 } /END/ { print text }' "$folder/agent/client-ca.crt" 2>/dev/null |
    while read -r text; do printf '%s ' "$(short_digest "$text")"; done)"
  [[ $ROLE == server ]] || return 0
  say server-token "$(server_token_digest)"
  say restarts-for "$(read_state restarts-for)"
  [[ ! -e $folder/server/cred/encryption-config.json ]] || say secrets-key 1
  [[ ! -e $STATE/earlier-admin.pem ]] || say earlier-login 1
}

short_digest() { printf '%s' "$1" | sha256sum | cut -c 1-12; }

# k3s names its record in etcd by the same digest.
server_token_digest() {
  local token
  ! token=$(cat /var/lib/rancher/k3s/server/token 2>/dev/null) || short_digest "${token#*::server:}"
}

start_cluster() {
  # A first try that was cut short may have been an earlier release's.
  if [[ ! -d /var/lib/rancher/k3s/server/db/etcd ]]; then
    set_encryption 1
    [[ -z $CLIENT_CA ]] || put_client_ca /var/lib/rancher/k3s/server/tls "$CLIENT_CA" "$CLIENT_CA_KEY"
  fi
  start_first_time 'cluster-init: true' 'check kubernetes.serverConfig'
}

join_as_server() {
  set_encryption "$ENCRYPTS_SECRETS"
  start_first_time "server: https://$1:6443" "check kubernetes.serverConfig; if the log names a duplicate member, \
run \`kubectl delete node $NODE\`"
}

join_as_worker() { start_first_time '' 'the API may be out of reach, or the token or kubernetes.agentConfig wrong'; }

start_first_time() {
  put_file "$first_start_file" 0600 "$FIRST_START_CONFIG"
  [[ -z $1 ]] || put_file "$peer_file" 0600 "$1"$'\n'
  start_service "$2"
}

restart_node() { start_service 'check the last edit of kubernetes.serverConfig, agentConfig or registries'; }

# One of each kind. The rest are made and renewed along with these.
certificate_files() {
  echo /var/lib/rancher/k3s/{agent/{client,serving}-kubelet,server/tls/{client-admin,serving-kube-apiserver,etcd/{client,server-client}}}.crt
}

# Pods keep running. An agent is given new certificates at every start.
renew_certificates() {
  local unit
  unit=$(service_names)
  systemctl stop "$unit"
  [[ $ROLE != server ]] || k3s certificate rotate || echo 'k3s renews those that are due as it starts.'
  systemctl reset-failed "$unit" || true
  systemctl start --no-block "$unit"
}

start_service() {
  local unit
  unit=$(service_names)
  progress 'starting k3s' "$1" "$unit"
  systemctl daemon-reload
  systemctl enable --no-reload "$unit"
  systemctl stop "$unit"
  systemctl reset-failed "$unit" || true
  systemctl start --no-block "$unit"
  within "$READY_TIMEOUT" has_started_or_given_up "$unit"
  systemctl is-active --quiet "$unit"
  rm -f "$first_start_file" "$peer_file"
}

has_started_or_given_up() {
  systemctl is-active --quiet "$1" || (($(systemctl show --value --property NRestarts "$1") >= 6))
}

print_node_token() {
  local file=/var/lib/rancher/k3s/server/agent-token
  progress 'reading the node token' 'k3s wrote no agent token of its own' k3s
  within 60 grep --quiet '::node:' "$file"
  result "$(<"$file")"
}
