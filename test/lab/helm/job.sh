#!/bin/sh
# Stands in for klipper-helm's entry point, around the real Helm. It takes what the Helm controller gives that image,
# and treats a failed release as it does. It knows the policies `abort` and `reinstall`.
set -eu
export HOME=/home/klipper-helm

state=$(helm status --namespace "$TARGET_NAMESPACE" "$NAME" 2>/dev/null || true)
status=$(echo "$state" | sed -n 's/^STATUS: //p')
revision=$(echo "$state" | sed -n 's/^REVISION: //p')
if [ -n "$revision" ] && [ "$revision" != "$EXPECTED_RELEASE_REVISION" ]; then
  echo "The release is at revision $revision, and not at $EXPECTED_RELEASE_REVISION."
  [ "$status" = deployed ] || echo "Its status is $status."
  exit
fi

uninstall() { helm uninstall --namespace "$TARGET_NAMESPACE" "$NAME" --wait; }

if [ "$1" = delete ]; then
  [ -z "$revision" ] || uninstall || true
  exit
fi
shift

if [ -f "/chart/$NAME.tgz.base64" ]; then
  CHART=/tmp/$NAME.tgz
  base64 -d "/chart/$NAME.tgz.base64" >"$CHART"
fi
# Helm then trusts these CAs, and no other.
cas=''
if [ -d /ca-files ]; then
  cat /ca-files/* >/tmp/cas.pem
  cas=--ca-file=/tmp/cas.pem
fi
if [ -n "$REPO" ] && [ -f /auth/password ]; then
  helm repo add ${cas:+"$cas"} --username "$(cat /auth/username)" --password-stdin "$NAME" "$REPO" </auth/password
elif [ -n "$REPO" ]; then
  helm repo add ${cas:+"$cas"} "$NAME" "$REPO"
fi
[ "${FORCE_CONFLICTS:-}" != true ] || set -- "$@" --force-conflicts
for file in /config/*.yaml; do set -- "$@" --values "$file"; done
set -- "$@" ${cas:+"$cas"} --labels "helmcharts.helm.cattle.io/configHash=$CONFIG_HASH" --timeout "${TIMEOUT:-5m}" "$NAME" "$CHART"

case $status,$FAILURE_POLICY in
,*) helm install "$@" ;;
deployed,*) helm upgrade "$@" ;;
*,reinstall) uninstall && helm install "$@" ;;
*) echo "The release is $status, and the policy is $FAILURE_POLICY. Someone has to mend it." && exit 1 ;;
esac
