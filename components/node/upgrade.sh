# shellcheck shell=bash
# Run on a server before an upgrade: refuses an unsafe one, and takes a snapshot.
# Takes: VERSION, PEERS.

minor() { cut -d. -f2 <<<"$1"; }

open_upgrade() {
  progress "checking the cluster before $VERSION" 'the API does not answer; repair the cluster first'
  # An upgrade that stopped on this server was checked when it began, and this version may be its repair.
  [[ -z $(read_state restart) || -z $(read_state upgrading) ]] || return 0
  # This server has nothing to upgrade, and the run may be its repair.
  [[ $(read_state installed) != "$VERSION "* ]] || within 10 kube get --raw /readyz || return 0
  local nodes name running is_fixed behind=()
  nodes=$(insist kube get nodes --output \
    'jsonpath={range .items[*]}{.metadata.name} {.status.nodeInfo.kubeletVersion} {.metadata.annotations.kubestead\.io/disruption}{"\n"}{end}')
  while read -r name running is_fixed; do
    [[ $running != "$VERSION" ]] || continue
    if [[ -z $is_fixed ]]; then
      (($(minor "$VERSION") - $(minor "$running") <= 3)) ||
        fail "the clone $name runs $running, more than three minor versions behind; replace it first"
      continue
    fi
    printf '%s\n' "$running" "$VERSION" | sort --version-sort --check=quiet ||
      fail "$name runs $running, and Kubernetes cannot be downgraded"
    (($(minor "$VERSION") - $(minor "$running") <= 1)) ||
      fail "$name runs $running; upgrade one minor version at a time"
    behind+=("$name")
  done <<<"$nodes"
  ((${#behind[@]} > 0)) || return 0

  require_healthy_peers
  for name in "${behind[@]}"; do
    within 20 kube --request-timeout 5s get --raw "/api/v1/nodes/$name/proxy/healthz" &&
      kube wait --for condition=Ready "node/$name" --timeout 20s && continue
    fail "the cluster is degraded: $name is not Ready; repair or remove it, then upgrade"
  done
  progress 'taking a snapshot' 'check the disk space on the server, and controlPlane.backup'
  take_snapshot before-upgrade
  write_state upgrading "$VERSION"
}
