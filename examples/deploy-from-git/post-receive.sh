#!/usr/bin/env bash
# Install as hooks/post-receive of a bare repository: a push to main runs `pulumi up` in a fresh clone.
# deploy.env, in the repository's folder, sets STACK and Pulumi's backend and passphrase.
set -euo pipefail

commit=$(awk '$3 == "refs/heads/main" && $2 !~ /^0+$/ { print $2 }')
[[ -n $commit ]] || exit 0

set -a
# shellcheck source=/dev/null
source ./deploy.env
set +a

# One update at a time. The clone is made after the wait, so an older push never undoes a newer one.
exec 9>deploy.lock
flock 9

work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT
unset GIT_DIR SSH_AUTH_SOCK
git clone --quiet --branch main . "$work/project"

export HOME=$work/home
mkdir "$HOME"
cd "$work/project"
${INSTALL:-npm ci}
pulumi up --stack "$STACK" --yes --skip-preview --non-interactive --suppress-outputs
