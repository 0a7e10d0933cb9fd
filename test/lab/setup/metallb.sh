#!/usr/bin/env bash
# MetalLB's programs and its chart, from its Go module.
# shellcheck source=test/lab/setup/registry.sh
source "$(dirname "$0")/registry.sh"

VERSION=0.16.1
MODULE=go.universe.tf/metallb

build_metallb() {
  use_go
  cd "$1"
  GOBIN=$1/bin go_unoptimised install "$MODULE"/{controller,speaker}@v$VERSION
  for program in controller speaker; do
    add_program "bin/$program"
    publish "metallb/$program:v$VERSION"
  done
  publish_chart metallb/chart/metallb:$VERSION "$(go env GOMODCACHE)/$MODULE@v$VERSION/charts/metallb"
  rm -r bin
}

"$LAB_SOURCE/setup/helm.sh"
cached metallb/registry $VERSION "building MetalLB" build_metallb
