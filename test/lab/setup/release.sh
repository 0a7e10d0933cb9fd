#!/usr/bin/env bash
# The released commit with its own packages, for the tests that take its stacks over.
# shellcheck source=test/lab/setup/common.sh
source "$(dirname "$0")/common.sh"

COMMIT=ad1f321

check_out() {
  git -C "$LAB_SOURCE/../.." archive "$COMMIT" | tar -x -C "$1"
  cd "$1"
  npm ci --ignore-scripts --no-audit
}

cached release $COMMIT "installing the release $COMMIT" check_out
