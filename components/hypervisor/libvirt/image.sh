# shellcheck shell=bash
# The base volume. Each image has its own, and an old one stays for as long as a disk is built on it.
# Takes: BASE, BASES (how the name of each begins), URL or FILE, ALGORITHM, DIGEST.

image_create() {
  local used
  open_pool
  used=$(paths_in_use)
  # One that nothing is built on may be the remains of an upload that was cut off.
  if [[ $used != *"$BASE"* ]] || ! volume_exists "$BASE"; then upload_image; fi
  remove_volumes "$BASES" "$BASE"
}

upload_image() {
  [[ -z $URL ]] || download_image
  progress 'checking the image'
  [[ -z $DIGEST || $("${ALGORITHM}sum" <"$FILE") == "$DIGEST  -" ]] ||
    fail 'its sum is not image.checksum; a "latest" image changes with each release'
  # The magic number, the version, and where the name of a backing file would be.
  [[ $(od -An -N16 -tx1 <"$FILE" | tr -d ' ') == 514649fb????????0000000000000000 ]] ||
    fail 'it is no self-contained qcow2 image; give a cloud image, or run it through qemu-img convert -O qcow2'
  progress 'uploading the image' 'the pool may be full'
  on_failure image_delete
  upload "$FILE" "$BASE"
  on_failure :
}

download_image() {
  progress 'downloading the image' 'check image.url'
  FILE=$SCRATCH/image
  curl --fail --silent --show-error --location --globoff --connect-timeout 10 --speed-limit 1024 --speed-time 30 \
    --retry 4 --output "$FILE" --config - <<<"url = \"$URL\""
}

image_delete() {
  progress 'removing the base volumes'
  pool_exists || return 0
  open_pool
  remove_volumes "$BASES"
}
