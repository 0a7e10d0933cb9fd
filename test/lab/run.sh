#!/usr/bin/env bash
# run.sh [--with <part>]... <command>...: runs a command in the lab's own namespaces, which have no route out, and
# leaves nothing behind. A part is a script in setup/ that only some tests need.
# KUBESTEAD_SKIP_SETUP=1 takes the cache as it is.
# shellcheck source=test/lab/setup/common.sh
source "$(dirname "$0")/setup/common.sh"

parts=(all)
while [[ ${1:-} == --with && $# -gt 1 ]]; do
  [[ -x $LAB_SOURCE/setup/$2.sh ]] || die "there is no part $2 in $LAB_SOURCE/setup"
  parts+=("$2")
  shift 2
done
(($# > 0)) || die "usage: $0 [--with <part>]... <command>..."

missing=()
[[ $(uname -sm) == "Linux x86_64" && -e /etc/debian_version ]] || missing+=("Debian or Ubuntu on x86-64")
if ((EUID != 0)); then
  missing+=("root, to make namespaces and boot containers: run it with sudo")
elif ! unshare --net --mount --pid --fork true 2>/dev/null; then
  missing+=("the right to make namespaces, which an unprivileged container lacks")
fi
cgroups=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET 2>/dev/null) || missing+=("a cgroup2 mount")
node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)' 2>/dev/null || missing+=("Node.js 20 or newer on PATH")
command -v micromamba >/dev/null || missing+=("micromamba on PATH, to install Kubernetes: https://mamba.readthedocs.io")
((${#missing[@]} == 0)) || die "nothing has been installed, because the lab needs:$(printf '\n  - %s' "${missing[@]}")"

node "$LAB_SOURCE/../ensure-packages.mjs"
[[ -n ${KUBESTEAD_SKIP_SETUP:-} ]] || for part in "${parts[@]}"; do "$LAB_SOURCE/setup/$part.sh"; done

# Not in /tmp, which is often a small tmpfs: guests' disks live here.
KUBESTEAD_LAB=$(mktemp --directory /var/tmp/kubestead.XXXXXX)
KUBESTEAD_CGROUP=$cgroups/$(basename "$KUBESTEAD_LAB")
export KUBESTEAD_LAB KUBESTEAD_CGROUP KUBESTEAD_PID=$$ KUBESTEAD_PARTS=${parts[*]}

# Mounts and network devices go with the namespaces, and those go with their last process.
clean_up() {
  trap '' INT TERM HUP
  disown -a # or bash reports the job as killed
  if [[ -d $KUBESTEAD_CGROUP ]]; then
    echo 1 >"$KUBESTEAD_CGROUP/cgroup.kill"
    while grep -q 'populated 1' "$KUBESTEAD_CGROUP/cgroup.events"; do sleep 0.05; done
    find "$KUBESTEAD_CGROUP" -depth -type d -delete
  fi
  rm -rf --one-file-system "$KUBESTEAD_LAB"
}
trap clean_up EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 143' TERM
mkdir "$KUBESTEAD_CGROUP"

# In the background, because bash runs no trap while it waits for a command in the foreground.
(
  echo "$BASHPID" >"$KUBESTEAD_CGROUP/cgroup.procs"
  exec setpriv --pdeathsig KILL unshare --net --mount --pid --cgroup --mount-proc --kill-child \
    tini -- "$LAB_SOURCE/setup/enter.sh" "$@"
) <&0 &
wait $!
