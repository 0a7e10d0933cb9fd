#!/usr/bin/env bash
# Traefik, which the k3s double then deploys as k3s does.
# shellcheck source=test/lab/setup/registry.sh
source "$(dirname "$0")/registry.sh"

VERSION=3.7.1

build_traefik() {
  cd "$1"
  from_conda "$1" traefik=$VERSION -- bin/traefik
  add_program bin/traefik
  add_libraries 'lib'{dl,pthread,resolv}'.so*'
  publish lab/traefik:1
  rm -r bin
}

"$LAB_SOURCE/setup/helm.sh"
cached traefik/registry $VERSION "installing Traefik" build_traefik
