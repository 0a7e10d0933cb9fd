#!/usr/bin/env bash
# Installs the last commit as its users would, which needs the registry, and then runs these tests in the lab.
set -euo pipefail
cd "$(dirname "$0")/../.."
checkout=$PWD

KUBESTEAD_CONSUMERS=$(mktemp --directory /var/tmp/kubestead-consumers.XXXXXX)
export KUBESTEAD_CONSUMERS
trap 'rm -rf "$KUBESTEAD_CONSUMERS"' EXIT

# The lab has plugins for the locked versions of the providers alone.
mapfile -t providers < <(node --print '
  ["command", "random", "tls", "proxmoxve"].map((short) => {
    const { name, version } = require("./node_modules/@pulumi/" + short + "/package.json");
    return "@pulumi/" + short + "@npm:" + name + "@" + version;
  }).join("\n")')

first_step=$(sed -n '/^## 1\./,/^## 2\./ { /^npm /p }' docs/getting-started.md)
export npm_config_audit=false npm_config_prefer_offline=true

# install <folder> <package>: into the example of a program, and into an empty folder.
install() {
  cp -r examples/consumer "$KUBESTEAD_CONSUMERS/$1"
  (cd "$KUBESTEAD_CONSUMERS/$1" && npm install "$2" "${providers[@]}")
  mkdir "$KUBESTEAD_CONSUMERS/new-$1"
  (cd "$KUBESTEAD_CONSUMERS/new-$1" && package=$2 bash -ec "$first_step" && npm install --no-save "${providers[@]}")
}

# Pulumi's SDKs would have a CLI on PATH download their plugins.
export PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true
npm pack --silent --pack-destination "$KUBESTEAD_CONSUMERS"
install packed "$KUBESTEAD_CONSUMERS"/kubestead-*.tgz
install from-git "git+file://$checkout"

test/lab/run.sh --with helm --with metallb --with traefik --with https --with csi --with backup \
  npx mocha --timeout 30m 'test/delivery/*.test.ts' "$@"
