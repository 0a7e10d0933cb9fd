# shellcheck shell=bash
# Takes: NAMESPACES.

# They are not listed as ours, so no edit of the roles deletes one.
apply_roles() {
  local name
  for name in "${NAMESPACES[@]}"; do
    progress "making the namespace $name" 'the API server does not answer'
    [[ -n $(insist field default "namespace/$name" '{.metadata.name}') ]] || within 60 kube create namespace "$name"
  done
  apply_addon
}
