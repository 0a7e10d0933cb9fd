#!/usr/bin/env bash
# Builds the Pulumi CLI and, if its modules can be had, the Proxmox plugin into the directory given.
set -euo pipefail
cd "$(dirname "$0")"

# Most of this code is cloud SDKs that never run here, and optimising it would double the build.
gcflags=('-gcflags=all=-N -l -dwarf=false')
for hot in std google.golang.org/protobuf/... github.com/pulumi/pulumi/sdk/v3/go/common/resource/... \
  github.com/pulumi/pulumi/pkg/v3/resource/stack github.com/hashicorp/go-cty/...; do
  gcflags+=("-gcflags=$hot=-dwarf=false")
done

programs=(github.com/pulumi/pulumi/pkg/v3/cmd/pulumi)
# Some module proxies refuse the provider. Any other failure to get its modules is an error.
if missing=$(go list -deps ./pulumi-resource-proxmoxve 2>&1 >/dev/null); then
  programs+=(./pulumi-resource-proxmoxve)
else
  grep -E ': (403 Forbidden|404 Not Found|410 Gone)$' <<<"$missing" >"$1/refused" || { echo "$missing" && exit 1; }
fi

CGO_ENABLED=0 GOGC=400 go build -buildvcs=false -o "$1/" "${gcflags[@]}" \
  -ldflags '-s -w -X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=v3.246.0' "${programs[@]}"
