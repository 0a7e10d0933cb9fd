# shellcheck shell=bash disable=SC2153,SC2154 # a script's libraries share their variables
# How a k3s server replaces the credentials that etcd holds. No secret is among a process's arguments.
# Takes: SERVER_SECRET, CLIENT_CA, CLIENT_CA_KEY; ROTATION, NOTED, PASS, SERVERS.

earlier_login=$STATE/earlier-admin.pem

# note_rotation KEY=VALUE...: in etcd, so that a restore takes it back along with the credential.
note_rotation() { within 60 kube annotate namespace kube-system --overwrite "${@/#/rotation.kubestead.io/}"; }

owe_restart_for() {
  take_lock
  [[ $(read_state restarts-for) == 'server token' ]] || write_state restarts-for "$ROTATION"
  owe_restart
}

# `k3s token rotate` takes the new token only as an argument. This is the request that it sends.
rotate_server_token() {
  local present ca
  take_lock
  progress 'replacing the server token' 'k3s refuses; see its journal' k3s
  present=$(<"$server_folder/token")
  SECRETS+=("${present#*::server:}")
  ca=$(insist kube get namespace kube-system --output 'jsonpath={.metadata.annotations.rotation\.kubestead\.io/client-ca}')
  present=${present//\\/\\\\}
  present=${present//\"/\\\"}
  curl --fail --silent --show-error --max-time 60 --cacert "$server_folder/tls/server-ca.crt" --request PUT --config - \
    https://127.0.0.1:6443/v1-k3s/token <<<"user = \"${present#*::}\"
data = \"{\\\"newToken\\\": \\\"$SERVER_SECRET\\\"}\""
  write_state restarts-for "$ROTATION"
  write_node_files owe_restart
  # It has saved this server's bundle too, over any later one.
  note_rotation "server-token=$NOTED" "client-ca=${ca%% *}"
  [[ ! -e $server_folder/cred/encryption-config.json ]] || note_rotation secrets-key=due
}

# With the old token, this server would not start again, and its backups could not be restored.
take_server_token() {
  owe_restart_for
  write_node_files owe_restart
  set_up_backup
}

# Until then it lets nobody in with the new token, not even k3s's own commands.
restart_for_rotation() {
  take_lock
  restart_node
  finish
}

enable_encryption() {
  take_lock
  progress 'preparing the encryption of Secrets' 'k3s refuses; see its journal' k3s
  note_rotation secrets-key=due
  k3s secrets-encrypt enable
}

encryption_state() { k3s secrets-encrypt status --output json | tr -d ' \t\n'; }

# k3s may report a failure and yet succeed, so its status decides.
rotate_secrets_key() {
  local earlier answer
  take_lock
  progress 'writing every Secret with a new key' 'k3s did not finish; see its journal, and k3s secrets-encrypt status' k3s
  earlier=$(insist encryption_state | grep --only-matching '"activekey":"[^"]*"')
  answer=$(k3s secrets-encrypt rotate-keys 2>&1) || {
    echo "$answer"
    [[ $(encryption_state) != *"$earlier"* || $(encryption_state) == *reencrypt_active* ]]
  }
  within "$((2 * READY_TIMEOUT))" has_new_secrets_key "$earlier"
  note_rotation secrets-key-
}

has_new_secrets_key() {
  local state
  state=$(encryption_state) && [[ $state == *'"stage":"reencrypt_finished"'* && $state != *"$1"* ]]
}

# Without --force, k3s takes only a CA that the old one has signed, and that shuts nobody out.
rotate_client_ca() {
  local folder=$STATE/client-ca tls=$server_folder/tls present others
  take_lock
  progress "replacing the client CA, pass $PASS of 3" 'k3s refuses; see its journal' k3s
  present=$(<"$tls/client-ca.crt")
  others=${present/"${CLIENT_CA%$'\n'}"/}
  rm -rf "$folder"
  install -d -m 0700 "$folder"
  case $PASS in
  1)
    put_file "$earlier_login" 0600 "$(cat "$tls"/client-admin.{crt,key})"
    put_client_ca "$folder/tls" "$others"$'\n'"$CLIENT_CA" "$(<"$tls/client-ca.key")"
    ;;
  2) put_client_ca "$folder/tls" "$CLIENT_CA"$'\n'"$others" "$CLIENT_CA_KEY" ;;
  3) put_client_ca "$folder/tls" "$CLIENT_CA" "$CLIENT_CA_KEY" ;;
  esac
  [[ $(openssl x509 -in "$folder/tls/client-ca.crt" -noout -pubkey) == "$(openssl pkey -in "$folder/tls/client-ca.key" -pubout)" ]] ||
    fail 'the key does not fit the first certificate of the bundle'
  k3s certificate rotate-ca --force --path "$folder"
  rm -r "$folder"
  note_rotation "client-ca=$NOTED $PASS"
}

prove_shut_out() {
  local server status
  progress 'trying the earlier kubeconfig'
  for server in "${SERVERS[@]}"; do
    status=$(insist curl --silent --show-error --max-time 10 --cacert "$server_folder/tls/server-ca.crt" --cert "$earlier_login" \
      --output /dev/null --write-out '%{http_code}' "https://$server:6443/api")
    [[ $status == 401 ]] || fail "the server at $server answers it with $status, and not with 401"
  done
  rm "$earlier_login"
}
