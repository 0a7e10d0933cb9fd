# shellcheck shell=bash
# Fetches pinned releases, and keeps nothing that fails its checksum.
# Takes: VERSION, READY_TIMEOUT.

release_dir() { echo "$STATE/releases/$VERSION"; }

architecture() {
  case $(uname -m) in
  x86_64) echo amd64 ;;
  aarch64) echo arm64 ;;
  *) return 1 ;;
  esac
}

fetch() {
  with_proxy curl --fail --silent --show-error --location --connect-timeout 10 --speed-limit 1024 --speed-time 30 \
    --max-time "$READY_TIMEOUT" --retry 4 --retry-all-errors --retry-max-time "$READY_TIMEOUT" \
    --globoff --output "$2" --config - <<<"url = \"$1\"" ||
    fail "the download failed; check kubernetes.version and kubernetes.mirror, and the node's DNS and its route out, or the setting proxy"
}

# fetch_verified NAME URL CHECKSUM_URL [NAME IN THE CHECKSUM FILE]
fetch_verified() {
  local target wanted
  target=$(release_dir)/$1
  [[ ! -e $target ]] || return 0
  progress "downloading $1 $VERSION"
  mkdir -p "$(release_dir)"
  fetch "$3" "$target.sha256"
  fetch "$2" "$target.part"
  wanted=$(awk -v name="${4:-}" 'name == "" || $2 == name { print $1 }' "$target.sha256")
  if [[ $(sha256sum <"$target.part") != "$wanted  -" ]]; then
    rm "$target.part"
    fail 'its SHA-256 is not the published checksum; the mirror is damaged or has been tampered with'
  fi
  mv "$target.part" "$target"
}

forget_other_releases() {
  find "$STATE/releases" -mindepth 1 -maxdepth 1 ! -name "$VERSION" -exec rm -rf {} +
}
