#!/usr/bin/env bash
# What a kubeadm cluster downloads, made from the real programs and laid out for the mirror: releases as on dl.k8s.io,
# images as in a registry, and the Debian packages that the guests' own repository lacks.
# shellcheck source=test/lab/setup/common.sh
source "$(dirname "$0")/common.sh"

VERSIONS=(1.33.4 1.34.3)
BINARIES=$CACHE/kubernetes
DEBIAN=$CACHE/images/base/root

build_coredns() {
  use_go
  CGO_ENABLED=0 go build -C "$LAB_SOURCE/kubeadm/coredns" -buildvcs=false -gcflags='all=-N -l -dwarf=false' \
    -ldflags '-s -w' -o "$1/coredns" .
}

# With the guests' own package lists, so that the packages are Debian 12's whatever the host runs.
download_packages() {
  mkdir -p "$1/apt" "$1/state/lists/partial" "$1/state/sources.list.d"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian bookworm main" \
    >"$1/state/sources.list"
  local apt=(apt-get -o "Dir::State=$1/state" -o "Dir::Cache=$1/state" -o APT::Sandbox::User=root
    -o "Dir::Etc::SourceList=$1/state/sources.list" -o "Dir::Etc::SourceParts=$1/state/sources.list.d")
  cd "$1/apt"
  "${apt[@]}" update
  "${apt[@]}" download busybox-static containernetworking-plugins cron cron-daemon-common sensible-utils
  for file in *%3a*.deb; do mv "$file" "${file/\%3a/_}"; done
  apt-ftparchive packages . >Packages
  rm -r "$1/state"
}

lay_out_releases() {
  local version program folder
  for version in "${VERSIONS[@]}"; do
    folder=$1/v$version/bin/linux/amd64
    mkdir -p "$folder"
    for program in kubeadm kubelet kubectl; do
      ln "$BINARIES/$version/bin/$program" "$folder"
      sha256sum <"$folder/$program" | head -c 64 >"$folder/$program.sha256"
    done
  done
}

# add_blob <repository> <file> <media type>: moves the file in, and prints its descriptor.
add_blob() {
  local digest
  digest=sha256:$(openssl dgst -sha256 -r "$2" | head -c 64)
  mv "$2" "$1/blobs/$digest"
  jq --null-input --arg digest "$digest" --arg mediaType "application/vnd.oci.image.$3" \
    --argjson size "$(stat --format %s "$1/blobs/$digest")" '$ARGS.named'
}

# publish <name:tag>: turns ./root into an image of one layer, whose entry point is its one program.
publish() {
  local repository=${1%:*} layer config
  mkdir -p "$repository"/{blobs,manifests}
  tar --create --file layer --directory root .
  layer=$(add_blob "$repository" layer layer.v1.tar)
  jq --null-input --argjson layer "$layer" --arg program "$(ls root/usr/local/bin)" '{
    architecture: "amd64", os: "linux", rootfs: {type: "layers", diff_ids: [$layer.digest]},
    config: {Env: ["PATH=/usr/local/bin:/usr/sbin"], Entrypoint: [$program]}}' >config
  config=$(add_blob "$repository" config config.v1+json)
  jq --null-input --argjson layer "$layer" --argjson config "$config" \
    '{schemaVersion: 2, mediaType: "application/vnd.oci.image.manifest.v1+json", config: $config, layers: [$layer]}' >manifest
  cp manifest "$repository/manifests/sha256:$(sha256sum <manifest | head -c 64)"
  mv manifest "$repository/manifests/${1##*:}"
  rm -r root
}

add_program() {
  mkdir -p root/usr/local/bin
  ln "$1" root/usr/local/bin
}

add_idle_program() {
  mkdir -p root/usr/local/bin
  tar -xOf "$BINARIES/images/lab.tar" layer.tar | tar -xC root/usr/local/bin
}

# add_libraries <name or pattern>...: from the guests' image, with the loader and the C library.
add_libraries() {
  (cd "$DEBIAN" && printf '%s\n' lib lib64 usr/lib64 && for name in 'ld-linux*' 'libc.so*' "$@"; do
    compgen -G "usr/lib/x86_64-linux-gnu/$name"
  done) | tar -cC "$DEBIAN" --files-from - | tar -xC root
}

add_iptables() {
  add_libraries xtables lib{m,mnl,nftnl,xtables,netfilter_conntrack,nfnetlink}'.so*'
  install -D "$DEBIAN/usr/sbin/xtables-nft-multi" root/usr/sbin/xtables-nft-multi
  for name in ip{,6}tables{,-save,-restore}; do ln -s xtables-nft-multi "root/usr/sbin/$name"; done
}

# Under the names and tags that each kubeadm asks for. There is one etcd, one CoreDNS and one pause for all tags.
build_registry() {
  local version image images
  cd "$1"
  for version in "${VERSIONS[@]}"; do
    images=$("$BINARIES/$version/bin/kubeadm" config images list --kubernetes-version "$version" --image-repository k8s)
    for image in $images; do
      case $image in
      */pause:*) add_idle_program ;;
      */etcd:*) add_program "$BINARIES/etcd/bin/etcd" ;;
      */coredns:*) add_program "$CACHE/kubeadm/coredns/coredns" ;;
      *)
        add_program "$BINARIES/$version/bin/$(basename "${image%:*}")"
        add_libraries
        ;;
      esac
      [[ $image != */kube-proxy:* ]] || add_iptables
      publish "$image"
    done
  done
  add_idle_program
  publish lab/web:1
  dpkg-deb --extract "$CACHE"/kubeadm/packages/apt/busybox-static_*.deb debian
  add_program debian/bin/busybox
  rm -r debian
  publish lab/busybox:1
}

"$LAB_SOURCE/setup/host.sh" jq
key=$(hash_of setup/kubeadm.sh kubeadm/coredns etcd k3s/pod)
cached kubeadm/packages 1 "downloading the packages of a kubeadm node" download_packages
cached kubeadm/releases "${VERSIONS[-1]}" "laying out the Kubernetes releases" lay_out_releases
cached kubeadm/coredns "$(hash_of kubeadm/coredns)" "building CoreDNS" build_coredns
cached kubeadm/registry "$key" "building the Kubernetes images" build_registry
