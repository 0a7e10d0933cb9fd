#!/usr/bin/env bash
# rclone, which serves the lab's buckets.
# shellcheck source=test/lab/setup/common.sh
source "$(dirname "$0")/common.sh"

VERSION=1.73.3

install_rclone() { from_conda "$1" rclone=$VERSION -- bin/rclone; }

cached s3 $VERSION "installing rclone" install_rclone
