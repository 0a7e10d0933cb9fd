#!/usr/bin/env bash
# Helm, k3s's Helm controller, and the lab's own charts. With this part, the k3s double also runs what pods need.
# shellcheck source=test/lab/setup/registry.sh
source "$(dirname "$0")/registry.sh"

HELM_VERSION=4.1.3
CONTROLLER_VERSION=v0.17.11
JOB_IMAGE=rancher/klipper-helm:v0.13.3-build20260727
PROGRAMS=$CACHE/helm/programs/bin
CHARTS=$LAB_SOURCE/helm/charts

install_programs() {
  from_conda "$1" kubernetes-helm=$HELM_VERSION -- bin/helm
  GOBIN=$1/bin go_unoptimised install github.com/k3s-io/helm-controller@$CONTROLLER_VERSION
}

# Inside the lab the mirror answers for these names, so that pinned addresses need no setting.
make_certificate() {
  openssl req -x509 -days 3650 -subj /CN=mirror.lab -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
    -keyout "$1/key.pem" -out "$1/mirror.pem" -addext subjectAltName=DNS:mirror.lab,DNS:ghcr.io,DNS:quay.io,DNS:registry-1.docker.io,DNS:github.com
  cp "$1/mirror.pem" "$1/$(openssl x509 -in "$1/mirror.pem" -noout -subject_hash).0"
}

add_job() {
  install -D "$LAB_SOURCE/helm/job.sh" root/usr/local/bin/entry
  install -D -m 644 "$CACHE/helm/certificate/mirror.pem" root/etc/ssl/certs/mirror.pem
  dpkg-deb --extract "$CACHE"/kubeadm/packages/apt/busybox-static_*.deb debian
  install -D debian/bin/busybox root/bin/sh
  install -D "$PROGRAMS/helm" root/usr/sbin/helm
  add_libraries 'lib'{dl,pthread,resolv}'.so*'
}

build_registry() {
  cd "$1"
  add_job
  publish $JOB_IMAGE 1000
  local tag
  for tag in 8.16.0 latest; do
    install -D debian/bin/busybox root/usr/local/bin/true
    publish curlimages/curl:$tag
  done
  rm -r debian
  add_program "$PROGRAMS/helm-controller"
  publish k3s-io/helm-controller:$CONTROLLER_VERSION
  add_program "$CACHE/kubeadm/coredns/coredns"
  publish lab/coredns:1
  publish_chart fluxcd-community/charts/flux2:2.18.3 "$CHARTS/flux2"
  publish_chart jedrw/kproximate:0.3.1 "$CHARTS/kproximate"
  publish_chart private/shop:1.0.0 "$CHARTS/shop"
}

build_repository() {
  "$PROGRAMS/helm" package "$CHARTS/shop" "$CHARTS/network" --destination "$1"
  "$PROGRAMS/helm" repo index "$1"
}

"$LAB_SOURCE/setup/kubeadm.sh"
cached helm/programs $HELM_VERSION-$CONTROLLER_VERSION "building the Helm controller" install_programs
cached helm/certificate 2 "making the mirror's certificate" make_certificate
key=$(hash_of helm setup/{helm,registry}.sh kubeadm/coredns)
cached helm/registry "$key" "building Helm's images" build_registry
cached helm/repository "$key" "packaging the lab's charts" build_repository
