#!/usr/bin/env bash
# The last commit of each earlier state format, for the tests that take their stacks over.
# shellcheck source=test/lab/setup/common.sh
source "$(dirname "$0")/common.sh"

COMMITS=(ad1f321 62ef025 2e7b695)

check_out() {
  git -C "$LAB_SOURCE/../.." archive "$1" | tar -x -C "$2"
  cd "$2"
  npm ci --ignore-scripts --no-audit
}

for commit in "${COMMITS[@]}"; do
  cached "released/$commit" "$commit" "installing the release $commit" check_out "$commit"
done
