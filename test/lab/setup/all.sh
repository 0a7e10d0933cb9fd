#!/usr/bin/env bash
# Fills the cache. Everything that needs the network happens here, before the lab's namespaces exist.
# shellcheck source=test/lab/setup/common.sh
source "$(dirname "$0")/common.sh"

"$LAB_SOURCE/setup/host.sh"

# xargs waits for every part, fails if one does, and unlike `&` leaves them open to Ctrl-C.
printf '%s\0' "$LAB_SOURCE"/setup/{images,pulumi,kubernetes}.sh | xargs -0 -n 1 -P 0 bash
