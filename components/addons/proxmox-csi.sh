# shellcheck shell=bash
# Takes: OUTDATED_CLASSES, a label selector; CLASSES.

DEFAULT_CLASS=storageclass.kubernetes.io/is-default-class

apply_volumes() {
  remove_outdated_classes
  deploy_release
  restore_defaults
  finish_release
  prove_volumes
}

# Helm cannot change a class. Until the new one is there, a claim must wait for it, and not take another default.
remove_outdated_classes() {
  local class
  progress 'replacing the storage classes' 'the API server does not answer'
  [[ -n $(insist kube get storageclasses --selector "$OUTDATED_CLASSES" --output name) ]] || return 0
  for class in $(insist kube get storageclasses --selector '!kubestead.io/backup' --output \
    "jsonpath={.items[?(@.metadata.annotations.${DEFAULT_CLASS//./\\.}==\"true\")].metadata.name}"); do
    within 60 kube label storageclass "$class" --overwrite kubestead.io/was-default=true
    within 60 kube annotate storageclass "$class" --overwrite "$DEFAULT_CLASS=false"
  done
  [[ -z $(insist chart_field '{.metadata.name}') ]] || within 60 annotate_chart kubestead.io/deployed-
  within 60 kube delete storageclasses --selector "$OUTDATED_CLASSES"
}

restore_defaults() {
  within 60 kube annotate storageclasses --selector kubestead.io/was-default --overwrite "$DEFAULT_CLASS=true"
  within 60 kube label storageclasses --selector kubestead.io/was-default kubestead.io/was-default-
}

# Its pods are Ready without ever having called Proxmox. It reports a class's capacity only once that has answered.
prove_volumes() {
  progress 'waiting for the CSI plugin to reach Proxmox' \
    "check volumes.endpoint and volumes.apiToken, and that pods on the servers can reach the host; its log is below"
  within 60 kube delete csistoragecapacities --namespace "$RELEASE_NAMESPACE" --all
  within "$((READY_TIMEOUT < 180 ? READY_TIMEOUT : 180))" has_capacities && return
  kube logs --namespace "$RELEASE_NAMESPACE" deployment/proxmox-csi-plugin-controller --tail 12 | redact
  return 1
}

has_capacities() {
  local class reported
  reported=$(kube get csistoragecapacities --namespace "$RELEASE_NAMESPACE" --output 'jsonpath={.items[*].storageClassName}') || return
  # A storage need not be on a host that has a node, so one is proof enough.
  for class in "${CLASSES[@]}"; do [[ " $reported " != *" $class "* ]] || return 0; done
  return 1
}
