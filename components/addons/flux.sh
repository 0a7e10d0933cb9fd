# shellcheck shell=bash

apply_flux() {
  keep_from_pruning
  apply_release
}

# Flux prunes whatever another path, branch or repository lacks. Our Kustomization marks only what it applies itself,
# and only from now on. An uninstall takes a release's claims along, so a HelmRelease that has any stays too.
keep_from_pruning() {
  local found namespace object
  progress 'keeping claims and namespaces from being pruned' 'the API server does not answer'
  within "$READY_TIMEOUT" kube get --raw /readyz
  found=$(insist kube get namespaces,persistentvolumes,persistentvolumeclaims --all-namespaces --selector kustomize.toolkit.fluxcd.io/name \
    --output 'jsonpath={range .items[*]}{.kind}/{.metadata.name} {.metadata.namespace}{"\n"}{end}')
  found+=$'\n'$(insist kube get namespaces,persistentvolumeclaims --all-namespaces --selector helm.toolkit.fluxcd.io/name --output \
    'jsonpath={range .items[*]}helmrelease.helm.toolkit.fluxcd.io/{.metadata.labels.helm\.toolkit\.fluxcd\.io/name} {.metadata.labels.helm\.toolkit\.fluxcd\.io/namespace}{"\n"}{end}')
  while read -r object namespace; do
    [[ -n $object ]] || continue
    within 60 kube annotate --namespace "${namespace:-default}" "$object" --overwrite --field-manager kubestead \
      kustomize.toolkit.fluxcd.io/prune=disabled || [[ -z $(insist field "${namespace:-default}" "$object" '{.kind}') ]]
  done <<<"$found"
}
