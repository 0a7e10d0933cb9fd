#!/usr/bin/env bash
# Builds the real Pulumi CLI and Proxmox plugin, and bundles the doubles of the other plugins so that they start fast.
# shellcheck source=test/lab/setup/common.sh
source "$(dirname "$0")/common.sh"

build_engine() {
  use_go
  "$LAB_SOURCE/pulumi/go/build.sh" "$1"
}

bundle_doubles() {
  cd "$LAB_SOURCE/pulumi/plugins"
  "$LAB_SOURCE/../../node_modules/.bin/esbuild" --bundle --platform=node --minify-whitespace --outdir="$1" \
    --banner:js='#!/usr/bin/env node' --external:'*.node' \
    pulumi-language-nodejs=language.ts pulumi-resource-command=command/index.ts \
    pulumi-resource-random=random.ts pulumi-resource-tls=tls.ts
  for bundle in "$1"/*.js; do mv "$bundle" "${bundle%.js}"; done
  chmod +x "$1"/*
}

cached pulumi/doubles "$(hash_of pulumi/plugins setup/pulumi.sh ../../package-lock.json)" \
  "bundling the doubles of Pulumi's plugins" bundle_doubles
cached pulumi/engine "$(hash_of pulumi/go)" "building Pulumi and its Proxmox plugin (about 5 minutes)" build_engine
