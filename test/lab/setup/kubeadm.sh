#!/usr/bin/env bash
# What a kubeadm cluster downloads, made from the real programs and laid out for the mirror: releases as on dl.k8s.io,
# images as in a registry, and the Debian packages that the guests' own repository lacks.
# shellcheck source=test/lab/setup/registry.sh
source "$(dirname "$0")/registry.sh"

VERSIONS=(1.33.4 1.34.3)
BINARIES=$CACHE/kubernetes

build_coredns() { (cd "$LAB_SOURCE/kubeadm/coredns" && go_unoptimised build -o "$1/coredns" .); }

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

add_idle_program() {
  mkdir -p root/usr/local/bin
  tar -xOf "$BINARIES/images/lab.tar" layer.tar | tar -xC root/usr/local/bin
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
      */etcd:*) add_program "$BINARIES/etcd/bin/etcd" && add_program "$BINARIES/etcd/bin/etcdutl" ;;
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

key=$(hash_of setup/{kubeadm,registry}.sh kubeadm/coredns etcd k3s/pod)
cached kubeadm/packages 1 "downloading the packages of a kubeadm node" download_packages
cached kubeadm/releases "${VERSIONS[-1]}" "laying out the Kubernetes releases" lay_out_releases
cached kubeadm/coredns "$(hash_of kubeadm/coredns)" "building CoreDNS" build_coredns
cached kubeadm/registry "$key" "building the Kubernetes images" build_registry
