# shellcheck shell=bash
# Sees the wildcard certificate through to a real handshake, and prints the DNS record to make.
# Takes what addon.sh does, and: DOMAIN, ISSUER, WILDCARD, SIGNER, OWN_CA, HAS_TRAEFIK.

apply_https() {
  local signed_by
  signed_by=$(insist certificate_field '{.metadata.uid},{.metadata.annotations.kubestead\.io/signer}')
  apply_addon
  progress 'waiting for the issuer' 'check https.acme.server and email, and that pods can reach that server'
  within "$((READY_TIMEOUT < 120 ? READY_TIMEOUT : 120))" holds default "clusterissuer.cert-manager.io/$ISSUER" condition=Ready
  [[ -z $signed_by ]] || { [[ ${signed_by#*,} == "$SIGNER" ]] && is_issued; } || order_again
  await_certificate
  within 60 kube annotate --namespace kube-system "certificate.cert-manager.io/$WILDCARD" --overwrite "kubestead.io/signer=$SIGNER"
  if ((HAS_TRAEFIK)); then shake_hands; else result "*.$DOMAIN A <the address of your ingress controller>"; fi
}

certificate_field() { field kube-system "certificate.cert-manager.io/$WILDCARD" "$1"; }

condition_of() { certificate_field "{.status.conditions[?(@.type==\"$1\")].$2}"; }

is_issued() {
  [[ $(condition_of Ready status) == True && -z $(condition_of Issuing status) ]] &&
    [[ $(condition_of Ready observedGeneration) == "$(certificate_field '{.metadata.generation}')" ]]
}

own_objects() { kube get "$1" --namespace kube-system --output name | { grep "/$WILDCARD-" || true; }; }

# Left alone, cert-manager would wait an hour or more after a failure. The certificate that there is goes on serving.
order_again() {
  local kind object
  progress 'starting a new order'
  for kind in certificaterequests.cert-manager.io {orders,challenges}.acme.cert-manager.io; do
    for object in $(insist own_objects "$kind"); do
      within 60 kube delete --namespace kube-system "$object" --ignore-not-found --wait=false
      # One with a wrong token could never clear up after itself, and would hold up the next.
      kube patch --namespace kube-system "$object" --type merge --patch '{"metadata": {"finalizers": null}}' || true
    done
  done
  within 60 kube patch --namespace kube-system "certificate.cert-manager.io/$WILDCARD" --subresource status --type merge --patch \
    "{\"status\": {\"conditions\": [{\"type\": \"Issuing\", \"status\": \"True\", \"reason\": \"ManuallyTriggered\",
      \"message\": \"kubestead asks for a new one\", \"lastTransitionTime\": \"$(date --utc +%FT%TZ)\"}]}}"
}

challenge_reasons() {
  kube get challenges.acme.cert-manager.io --namespace kube-system --output \
    "jsonpath={.items[?(@.spec.dnsName==\"$DOMAIN\")].status.reason}"
}

# While a record spreads, a challenge says that it waits. Any other reason that lasts is a fault.
await_certificate() {
  local deadline=$((SECONDS + READY_TIMEOUT)) faults=0 reason
  progress "waiting for a certificate for *.$DOMAIN"
  until is_issued; do
    reason=$(challenge_reasons) || reason=''
    [[ $(condition_of Issuing status) != False ]] || reason=$(condition_of Issuing message)
    if [[ -z $reason || $reason == @(Waiting|Presented|Successfully)* ]]; then faults=0; else faults=$((faults + 1)); fi
    ((faults < 8 && SECONDS < deadline)) || fail "$(redact <<<"${reason:-$(condition_of Ready message)}")"
    sleep 2
  done
}

traefik_address() { field kube-system service/traefik '{.status.loadBalancer.ingress[0].ip}' | grep .; }

# cert-manager calls a certificate Ready that no client would take, so only a handshake tells.
shake_hands() {
  local address trusted=$STATE/https-trusted.pem
  progress "waiting for Traefik's address" 'its Service has none; set loadBalancer, or leave servicelb on'
  within "$READY_TIMEOUT" traefik_address
  address=$(traefik_address)
  put_file "$trusted" 0600 "${OWN_CA:-$(insist field kube-system "secret/$WILDCARD" '{.data.tls\.crt}' | base64 --decode)}"
  progress "trying https://any.$DOMAIN at $address" 'Traefik does not serve the certificate; is there another TLSStore named default?'
  within "$((READY_TIMEOUT < 180 ? READY_TIMEOUT : 180))" curl --silent --show-error --noproxy '*' --max-time 5 --output /dev/null \
    --cacert "$trusted" --resolve "any.$DOMAIN:443:$address" "https://any.$DOMAIN/"
  result "*.$DOMAIN A $address"
}
