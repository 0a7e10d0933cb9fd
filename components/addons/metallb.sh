# shellcheck shell=bash

apply_load_balancer() {
  apply_release
  release_services
}

# k3s's own load balancer puts this on every Service. Once that is off nobody takes it away, and none could be deleted.
release_services() {
  local found namespace name finalizer=service.kubernetes.io/load-balancer-cleanup
  progress "taking k3s's finalizer off the Services" 'the API server does not answer'
  found=$(insist kube get services --all-namespaces --output \
    'jsonpath={range .items[*]}{.metadata.namespace} {.metadata.name} {.metadata.finalizers}{"\n"}{end}')
  while read -r namespace name _; do
    within 60 kube patch service --namespace "$namespace" "$name" --patch \
      "{\"metadata\":{\"\$deleteFromPrimitiveList/finalizers\":[\"$finalizer\"]}}"
  done < <(grep -F "$finalizer" <<<"$found")
}
