#!/usr/bin/env bash
# restic as a release and as an image, local-path-provisioner, which the k3s double then deploys, and PostgreSQL.
# shellcheck source=test/lab/setup/registry.sh
source "$(dirname "$0")/registry.sh"

RESTIC_VERSION=0.18.1
PROVISIONER_VERSION=v0.0.37
POSTGRES_VERSION=17
PROGRAMS=$CACHE/backup/programs/bin

install_programs() {
  from_conda "$1" restic=$RESTIC_VERSION -- bin/restic
  GOBIN=$1/bin go_unoptimised install github.com/rancher/local-path-provisioner@$PROVISIONER_VERSION
}

lay_out_release() {
  local folder=$1/restic/releases/download/v$RESTIC_VERSION file=restic_${RESTIC_VERSION}_linux_amd64.bz2
  mkdir -p "$folder"
  bzip2 --fast <"$PROGRAMS/restic" >"$folder/$file"
  (cd "$folder" && sha256sum "$file" >SHA256SUMS)
}

add_shell() {
  local name
  dpkg-deb --extract "$CACHE"/kubeadm/packages/apt/busybox-static_*.deb debian
  install -D debian/bin/busybox root/bin/busybox
  install -d -m 1777 root/tmp root/usr/sbin
  ln -s busybox root/bin/sh
  for name in $(root/bin/busybox --list); do ln -s /bin/busybox "root/usr/sbin/$name"; done
  rm -r debian
}

# Only the programs that the tests call, and the libraries that those load.
add_postgres() {
  local programs=(bin/{postgres,initdb,psql,pgbench,pg_dump,pg_dumpall} lib/{plpgsql,dict_snowball}.so)
  micromamba create --yes --quiet --prefix "$PWD/env" --channel conda-forge postgresql=$POSTGRES_VERSION
  mkdir -p root/usr/local/{bin,lib} root/etc
  (cd env && cp --parents --recursive --dereference "${programs[@]}" share/{postgres*,*.sample,*.sql,sql_features.txt,timezonesets,tsearch_data,extension/plpgsql*} ../root/usr/local)
  (cd env && ldd "${programs[@]}") | awk -v own="$PWD/env/" 'index($3, own) == 1 { print $3 }' | sort -u |
    xargs cp --target-directory root/usr/local/lib
  add_libraries 'lib'{m,dl,rt,util,pthread,resolv}'.so*'
  add_shell
  echo 'postgres:x:999:999::/tmp:/bin/sh' >root/etc/passwd
  # Its programs know the folder that they were installed in.
  mkdir -p "root$PWD"
  ln -s /usr/local "root$PWD/env"
  rm -r env
}

build_registry() {
  cd "$1"
  add_program "$PROGRAMS/restic"
  add_libraries
  add_shell
  publish restic/restic:$RESTIC_VERSION
  add_program "$PROGRAMS/local-path-provisioner"
  publish rancher/local-path-provisioner:$PROVISIONER_VERSION
  add_shell
  publish library/busybox:1
}

build_postgres() {
  cd "$1"
  add_postgres
  publish lab/postgres:1 999
}

"$LAB_SOURCE/setup/helm.sh"
"$LAB_SOURCE/setup/s3.sh"
"$LAB_SOURCE/setup/host.sh" bzip2
cached backup/programs $RESTIC_VERSION-$PROVISIONER_VERSION "building local-path-provisioner" install_programs
cached backup/release $RESTIC_VERSION "laying out restic's release" lay_out_release
key=$(hash_of setup/{backup,registry}.sh)
cached backup/registry "$key" "building the images of restic and local-path-provisioner" build_registry
cached postgres/registry "$key" "installing PostgreSQL" build_postgres
