#!/usr/bin/env bash
# tinyproxy, without its service.
exec "$(dirname "$0")/host.sh" tinyproxy-bin
