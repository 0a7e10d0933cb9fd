#!/usr/bin/env bash
# cert-manager's controllers and a chart for them; pebble, an ACME server; and knot, a name server.
# shellcheck source=test/lab/setup/registry.sh
source "$(dirname "$0")/registry.sh"

build_program() { (cd "$LAB_SOURCE/cert-manager" && go_unoptimised build -o "$1/cert-manager" .); }

build_registry() {
  local module
  use_go
  module=$(go list -C "$LAB_SOURCE/cert-manager" -m -f '{{.Dir}}' github.com/cert-manager/cert-manager)
  cd "$1"
  add_program "$CACHE/https/program/cert-manager"
  publish lab/cert-manager:1
  cp -r "$LAB_SOURCE/cert-manager/chart" cert-manager
  install -D -m 644 -t cert-manager/definitions "$module"/deploy/crds/*.yaml
  publish_chart "jetstack/charts/cert-manager:${module##*@}" cert-manager
  rm -r cert-manager
}

# Unpacked, since Debian's package of knot would enable its service.
unpack_servers() {
  cd "$1"
  apt-get download knot
  dpkg-deb --extract knot_*.deb .
  rm knot_*.deb
}

"$LAB_SOURCE/setup/traefik.sh"
"$LAB_SOURCE/setup/host.sh" pebble libdnssec9 libknot13 libzscanner4 libcap-ng0 libedit2 liblmdb0 liburcu8
cached https/knot 1 "unpacking knot" unpack_servers
cached https/program "$(hash_of cert-manager/{main.go,go.sum})" "building cert-manager's controllers" build_program
cached https/registry "$(hash_of cert-manager)" "packaging cert-manager" build_registry
