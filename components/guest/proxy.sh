# shellcheck shell=bash
# The node's way out: `proxy` and `guest.trustedCas`.
# Takes: PROXY, which holds name=value items; WAY_OUT_FILES, which holds path, mode and content for each file.

# One with no content is removed.
set_up_way_out() {
  set -- /etc/kubestead/proxy.env 0600 "$(proxy_environment)" "${WAY_OUT_FILES[@]}"
  while (($# > 0)); do
    if [[ $1 == *.crt ]]; then trust_cas "$@"; else keep_file "$@"; fi
    shift 3
  done
}

keep_file() { if [[ -n $3 ]]; then put_file "$1" "$2" "$3"; elif [[ -e $1 ]]; then rm "$1"; fi; }

# The state file stands for the system's bundle, which a run cut short may not have made anew.
trust_cas() {
  [[ $(read_state cas) != "${3%$'\n'}" ]] || return 0
  progress 'trusting guest.trustedCas'
  write_state cas 'under way'
  if command -v update-ca-trust >/dev/null; then
    keep_file "/etc/pki/ca-trust/source/anchors/${1##*/}" "$2" "$3"
    update-ca-trust
  else
    keep_file "$@"
    update-ca-certificates --fresh
  fi
  write_state cas "${3%$'\n'}"
}

# Only the node knows the subnet of a lease.
proxy_environment() {
  local item subnets
  ((${#PROXY[@]} > 0)) || return 0
  subnets=$(ip -4 route show proto kernel scope link | awk '$1 ~ /\// { printf ",%s", $1 }')
  for item in "${PROXY[@]}"; do
    if [[ ${item,,} == no_proxy=* ]]; then echo "$item$subnets"; else echo "$item"; fi
  done
}

# with_proxy COMMAND...: by way of the environment, which no other user can read. No daemon that it starts may hold
# the step's pipes or its lock.
with_proxy() (
  local item
  while read -r item; do export "${item?}"; done < <(proxy_environment)
  "$@" 3>&- 4>&- 9>&-
)
