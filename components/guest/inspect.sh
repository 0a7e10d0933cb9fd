# shellcheck shell=bash
# What the `kubestead` command asks of a node, besides what a plan does. Takes: ROLE, SECRETS, MOST_LINES.

print_logs() {
  local file unit
  {
    while read -r file; do
      printf '\n==> %s <==\n' "$file"
      tail --lines "$MOST_LINES" "$file"
    done < <(ls -tr /var/log/kubestead/*.log 2>/dev/null)
    for unit in $(service_names); do
      printf '\n==> the journal of %s <==\n' "$unit"
      journalctl --unit "$unit" --lines "$MOST_LINES" --no-pager
    done
  } | redact
}
