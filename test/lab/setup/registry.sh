# shellcheck shell=bash
# Lays images and charts out in the working directory as a registry serves them.
# shellcheck source=test/lab/setup/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

DEBIAN=$CACHE/images/base/root
"$LAB_SOURCE/setup/host.sh" jq

# add_blob <name:tag> <file> <media type>: moves the file in, and prints its descriptor.
add_blob() {
  local digest blobs=${1%:*}/blobs
  digest=sha256:$(openssl dgst -sha256 -r "$2" | head -c 64)
  mkdir -p "$blobs"
  mv "$2" "$blobs/$digest"
  jq --null-input --arg digest "$digest" --arg mediaType "application/vnd.$3" \
    --argjson size "$(stat --format %s "$blobs/$digest")" '$ARGS.named'
}

# add_manifest <name:tag> <descriptor of the config> <descriptor of the layer>
add_manifest() {
  local manifests=${1%:*}/manifests
  mkdir -p "$manifests"
  jq --null-input --argjson config "$2" --argjson layer "$3" \
    '{schemaVersion: 2, mediaType: "application/vnd.oci.image.manifest.v1+json", config: $config, layers: [$layer]}' >manifest
  cp manifest "$manifests/sha256:$(sha256sum <manifest | head -c 64)"
  mv manifest "$manifests/${1##*:}"
}

# publish <name:tag> [user]: turns ./root into an image of one layer, whose entry point is its first program.
publish() {
  local layer config
  tar --create --file layer --directory root .
  layer=$(add_blob "$1" layer oci.image.layer.v1.tar)
  jq --null-input --argjson layer "$layer" --arg program "$(find root -path 'root/usr/local/bin/*' -printf '%f\n' | sort | sed -n 1p)" --arg user "${2:-}" '{
    architecture: "amd64", os: "linux", rootfs: {type: "layers", diff_ids: [$layer.digest]},
    config: {Env: ["PATH=/usr/local/bin:/usr/sbin"], Entrypoint: [$program], User: $user}}' >config
  config=$(add_blob "$1" config oci.image.config.v1+json)
  add_manifest "$1" "$config" "$layer"
  rm -r root
}

# publish_chart <name:version> <folder>
publish_chart() {
  local layer config
  "$CACHE/helm/programs/bin/helm" package "$2" --version "${1##*:}" --destination packaged
  layer=$(add_blob "$1" packaged/*.tgz cncf.helm.chart.content.v1.tar+gzip)
  jq --null-input --arg name "$(basename "${1%:*}")" --arg version "${1##*:}" '$ARGS.named' >config
  config=$(add_blob "$1" config cncf.helm.config.v1+json)
  add_manifest "$1" "$config" "$layer"
  rmdir packaged
}

add_program() {
  mkdir -p root/usr/local/bin
  ln "$1" root/usr/local/bin
}

# add_libraries <name or pattern>...: from the guests' image, with the loader and the C library.
add_libraries() {
  (cd "$DEBIAN" && printf '%s\n' lib lib64 usr/lib64 && for name in 'ld-linux*' 'libc.so*' "$@"; do
    compgen -G "usr/lib/x86_64-linux-gnu/$name"
  done) | tar -cC "$DEBIAN" --files-from - | tar -xC root
}
