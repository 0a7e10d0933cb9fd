#!/usr/bin/env bash
# layer.sh <name> <directory>: runs <name>.sh inside the layers below it, and keeps what it changed in <directory>/root.
set -euo pipefail
name=$1 out=$2
images=$KUBESTEAD_CACHE/images

below=$images/base/root
[[ $name == debian ]] || below=$images/debian/root:$below

mkdir -m 755 "$out"/{root,work,merged}
mount -t overlay -o "lowerdir=$below,upperdir=$out/root,workdir=$out/work" overlay "$out/merged"
mount -t proc proc "$out/merged/proc"
mount -t tmpfs tmpfs "$out/merged/run"
mkdir "$out/merged/run"/{apt,out}
mount --bind -o ro "$images/base/apt" "$out/merged/run/apt"
mount --bind "$out" "$out/merged/run/out"
cp "$(dirname "$0")/$name.sh" "$out/merged/run/layer.sh"

env -i PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive /usr/sbin/chroot "$out/merged" bash /run/layer.sh

umount --recursive "$out/merged"
rm -r "$out"/{work,merged}
