#!/usr/bin/env bash
# Kubernetes, etcd, the CNI plugins and the pod images, which guests see at /opt/lab, and the releases of the k3s double.
# shellcheck source=test/lab/setup/common.sh
source "$(dirname "$0")/common.sh"

VERSIONS=(1.33.4 1.34.3)
RELEASES=(v1.33.7+k3s3 v1.34.3+k3s1 v1.34.6+k3s1)
CNI_VERSION=1.3.0
FLAGS=$LAB_SOURCE/../../components/distribution/k3s/flags.json

install_kubernetes() {
  from_conda "$2" kubernetes-{server,node,client}="$1" -- \
    bin/{kube-apiserver,kube-controller-manager,kube-scheduler,kubelet,kubeadm,kube-proxy,kubectl}
}

# renumber_kubernetes <from> <to> <directory>: for a release that conda-forge lacks. No k3s before 1.33.7 may be upgraded
# to 1.34, and none before 1.34.6 changes its key for Secrets safely.
renumber_kubernetes() {
  local name
  mkdir "$3/bin"
  ln "$CACHE/kubernetes/$1"/bin/* "$3/bin"
  for name in kube-apiserver kubelet; do LC_ALL=C sed -i "s/v${1//./\\.}/v$2/g" "$3/bin/$name"; done
}

install_cni() { from_conda "$1" cni-plugins=$CNI_VERSION -- lib/cni/{bridge,host-local,loopback,portmap}; }

# go_build <module> <output> <package> [linker flags]
go_build() {
  use_go
  CGO_ENABLED=0 go build -C "$LAB_SOURCE/$1" -buildvcs=false -trimpath -ldflags "-s -w ${4:-}" -o "$2" "$3"
}

build_etcd() {
  go_build etcd "$1/bin/" tool
  mv "$1/bin/server" "$1/bin/etcd"
}

build_images() {
  go_build k3s "$1/pod" ./pod
  go_build k3s "$1/pack" ./pack
  "$1/pack" "$1/pod" lab/pause:1 lab/web:1 >"$1/lab.tar"
  rm "$1/pod" "$1/pack"
}

flag_names() { node --print 'require(process.argv[1])[process.argv[2]].join()' "$FLAGS" "$1"; }

build_releases() {
  local flags release
  flags="-X main.serverFlags=$(flag_names server) -X main.agentFlags=$(flag_names agent)"
  for release in "${RELEASES[@]}"; do
    go_build k3s "$1/$release/k3s" . "-X main.version=$release $flags"
    (cd "$1/$release" && sha256sum k3s >sha256sum-amd64.txt)
  done
}

for version in "${VERSIONS[@]}"; do
  cached "kubernetes/$version" conda "installing Kubernetes $version" install_kubernetes "$version"
done
cached kubernetes/1.33.7 conda "renumbering Kubernetes 1.33.4" renumber_kubernetes 1.33.4 1.33.7
cached kubernetes/1.34.6 conda "renumbering Kubernetes 1.34.3" renumber_kubernetes 1.34.3 1.34.6
cached kubernetes/cni $CNI_VERSION "installing the CNI plugins" install_cni
cached kubernetes/etcd "$(hash_of etcd)" "building etcd" build_etcd
cached kubernetes/images "$(hash_of k3s/pod k3s/pack)" "building the pod images" build_images
cached releases "$(hash_of "$LAB_SOURCE"/k3s/*.go k3s/{go.sum,bundled} "$FLAGS" setup/kubernetes.sh)" "building the k3s double" build_releases
