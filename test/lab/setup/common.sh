# shellcheck shell=bash
# Shared by the set-up scripts: where the cache is, and how to fill it once.
set -euo pipefail
shopt -s inherit_errexit

LAB_SOURCE=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export LAB_SOURCE
export KUBESTEAD_CACHE=${KUBESTEAD_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/kubestead}
CACHE=$KUBESTEAD_CACHE

step() { echo "lab: $*" >&2; }

die() {
  step "$*"
  exit 1
}

# hash_of <path>...: a short key for the names and contents of files and directories under test/lab.
hash_of() {
  (cd "$LAB_SOURCE" && find "${@#"$LAB_SOURCE"/}" -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum) |
    sha256sum | cut -c1-12
}

# report_progress <pid> <description> <log>: while that process lives, shows every 20 s that its build goes on.
report_progress() {
  local began=$SECONDS
  while sleep 1 >/dev/null 2>&1 && kill -0 "$1" 2>/dev/null; do
    if (((SECONDS - began) % 20 == 0)); then step "$2: $((SECONDS - began)) s so far, see $3"; fi
  done
}

# cached <name> <key> <description> <command>...
# Makes $CACHE/<name> a link to a directory that `<command> <directory>` has filled, unless it has this key already.
# Builds for older keys stay, because a running lab may be using them.
cached() (
  name=$1 key=$2 description=$3
  shift 3
  link=$CACHE/$name
  built=$link.$key
  mkdir -p "$(dirname "$link")"
  exec 9>"$link.lock"
  flock 9
  if [[ ! -d $built ]]; then
    step "$description"
    started=$SECONDS
    rm -rf --one-file-system "$link.partial"
    mkdir "$link.partial"
    builder=$BASHPID
    report_progress "$builder" "$description" "$link.log" 9>&- &
    reporter=$!
    # Not `if ! ...`, which would switch errexit off inside the command.
    set +e
    (
      set -e
      "$@" "$link.partial"
    ) >"$link.log" 2>&1
    status=$?
    kill "$reporter"
    set -e
    if ((status != 0)); then
      tail -n 30 "$link.log" >&2
      die "$description: failed, see $link.log"
    fi
    mv -T "$link.partial" "$built"
    step "$description: done in $((SECONDS - started)) s"
  fi
  ln -sfn "$(basename "$built")" "$link.next"
  mv -T "$link.next" "$link"
)

# from_conda <directory> <package>... -- <file in the packages>...
from_conda() {
  local directory=$1 specs=()
  shift
  while [[ $1 != -- ]]; do
    specs+=("$1")
    shift
  done
  shift
  micromamba create --yes --quiet --no-deps --prefix "$directory/env" --channel conda-forge "${specs[@]}"
  mkdir "$directory/bin"
  (cd "$directory/env" && cp "$@" ../bin/)
  rm -rf "$directory/env"
}

install_go() { micromamba create --yes --quiet --always-copy --prefix "$1/env" --channel conda-forge go-nocgo=1.26; }

# Puts Go on PATH: the machine's own, which fetches the toolchain that a go.mod names, or else conda-forge's.
use_go() {
  command -v go >/dev/null && return
  cached go 1.26 "installing Go" install_go
  export PATH=$CACHE/go/env/bin:$PATH
}

# go_unoptimised build|install <argument>...: for large programs, which then build in half the time.
go_unoptimised() {
  use_go
  CGO_ENABLED=0 go "$1" -buildvcs=false -gcflags='all=-N -l -dwarf=false' -ldflags '-s -w' "${@:2}"
}
