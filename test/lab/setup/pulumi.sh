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
    pulumi-resource-random=random.ts pulumi-resource-tls=tls.ts pulumi-resource-proxmoxve=proxmoxve/index.ts
  for bundle in "$1"/*.js; do mv "$bundle" "${bundle%.js}"; done
  chmod +x "$1"/*
}

# As in a real install, the CLI has the language host and the dynamic-provider launcher beside it.
assemble() {
  mkdir "$1/bin" "$1/plugins"
  ln "$CACHE"/pulumi/{engine/pulumi,doubles/pulumi-language-nodejs} "$1/bin"
  cp "$LAB_SOURCE"/pulumi/bin/* "$1/bin"
  ln "$CACHE"/pulumi/doubles/pulumi-resource-* "$1/plugins"
  [[ -e $CACHE/pulumi/engine/refused ]] || ln -f "$CACHE/pulumi/engine/pulumi-resource-proxmoxve" "$1/plugins"
}

doubles=$(hash_of pulumi/plugins setup/pulumi.sh ../../package-lock.json)
engine=$(hash_of pulumi/go)
cached pulumi/doubles "$doubles" "bundling the doubles of Pulumi's plugins" bundle_doubles
cached pulumi/engine "$engine" "building Pulumi and its Proxmox plugin (5 to 10 minutes)" build_engine
cached pulumi/install "$engine-$doubles-$(hash_of pulumi/bin)" "installing Pulumi into the cache" assemble
[[ ! -e $CACHE/pulumi/engine/refused ]] ||
  step "the Proxmox plugin is a DOUBLE: Go's module proxy refuses the real one, see $CACHE/pulumi/engine/refused"
