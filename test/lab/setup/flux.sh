#!/usr/bin/env bash
# Flux's own install manifest, for its CRDs.
# shellcheck source=test/lab/setup/common.sh
source "$(dirname "$0")/common.sh"

VERSION=2.8.8

export_flux() {
  micromamba create --yes --quiet --no-deps --prefix "$1/env" --channel conda-forge flux=$VERSION
  "$1/env/bin/flux" install --export >"$1/install.yaml"
  rm -rf "$1/env"
}

cached flux $VERSION "exporting Flux's CRDs" export_flux
