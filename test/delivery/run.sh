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

# install <folder> <package>
install() {
  cp -r examples/consumer "$KUBESTEAD_CONSUMERS/$1"
  (cd "$KUBESTEAD_CONSUMERS/$1" && npm install --no-audit --prefer-offline "$2" "${providers[@]}")
}

# Pulumi's SDKs would have a CLI on PATH download their plugins.
export PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true
npm pack --silent --pack-destination "$KUBESTEAD_CONSUMERS"
install packed "$KUBESTEAD_CONSUMERS"/kubestead-*.tgz
install from-git "git+file://$checkout"

test/lab/run.sh npx mocha --timeout 30m 'test/delivery/*.test.ts' "$@"
