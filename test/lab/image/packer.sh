# shellcheck shell=bash
# A template as Packer leaves it: the cloud image with the guest agent already installed.
set -euo pipefail

echo "deb [trusted=yes] file:/run/apt ./" >/run/sources.list
apt=(apt-get --yes -o Dir::Etc::SourceList=/run/sources.list -o Dir::State::Lists=/run/lists)
mkdir -p /run/lists/partial
"${apt[@]}" update
"${apt[@]}" install qemu-guest-agent
