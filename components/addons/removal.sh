# shellcheck shell=bash
# Takes add-ons out of the cluster. Takes: ADDONS, CONTROLLER, SERVER_LABEL_VALUE, SERVER_TOLERATIONS.

# shellcheck disable=SC2034 # addon.sh reads them
remove_addons() {
  local earlier applied='' REFERENCES=()
  for NODE in "${ADDONS[@]}"; do
    read_inventory
    if [[ $NODE == @(manifests|oidc|https) ]]; then prune; else remove_with_release; fi
    [[ $NODE != autoscaler ]] || remove_autoscaled_nodes
    [[ $NODE != autoscaler ]] || free_local_path
    [[ $NODE != volumes ]] || restore_defaults
    within 60 kube delete configmap --namespace kube-system "kubestead-$NODE" --ignore-not-found
  done
}

# Last in, first out. A release that another add-on has taken over stays, and so does all that belongs to it.
remove_with_release() {
  local index owner RELEASE RELEASE_NAMESPACE IS_BOOTSTRAP
  RELEASE=$(printf '%s\n' "${earlier[@]}" | sed -n 's|^kube-system HelmChart[^/]*/||p')
  [[ -n $RELEASE ]] || return 0
  owner=$(insist chart_field '{.metadata.annotations.kubestead\.io/addon}')
  [[ ${owner:-$NODE} == "$NODE" ]] || return 0
  for ((index = ${#earlier[@]} - 1; index >= 0; index--)); do
    if [[ ${earlier[index]} == *' HelmChart'* ]]; then uninstall; else delete_object "${earlier[index]%% *}" "${earlier[index]#* }"; fi
  done
}

# Helm's uninstall deletes claims whatever they are annotated with, and its upgrade does not. So a release that has
# any is first upgraded to a chart with nothing in it.
uninstall() {
  local found uid
  found=$(insist chart_field '{.metadata.uid},{.spec.targetNamespace},{.spec.bootstrap}')
  [[ -n $found ]] || return 0
  IFS=, read -r uid RELEASE_NAMESPACE IS_BOOTSTRAP <<<"$found"
  begin_helm
  halt_job
  found=$(insist objects_of_release persistentvolumeclaims,namespaces)
  if [[ -n $found && -z $(insist chart_field '{.metadata.deletionTimestamp}') ]]; then
    keep_claims
    deploy "$(empty_helm_chart)"
  fi
  progress "uninstalling $RELEASE" "see \`kubectl logs -n kube-system job/helm-delete-$RELEASE\`"
  within 60 kube delete --namespace kube-system "helmchart.helm.cattle.io/$RELEASE" --ignore-not-found --wait=false
  within "$READY_TIMEOUT" is_uninstalled "$uid"
  end_helm
}

is_uninstalled() {
  let_job_onto_servers "helm-delete-$RELEASE"
  is_gone kube-system "helmchart.helm.cattle.io/$RELEASE" "$1"
}

empty_helm_chart() {
  local folder=$STATE/empty-chart
  put_file "$folder/empty/Chart.yaml" 0644 $'apiVersion: v2\nname: empty\nversion: 0.0.0\n'
  printf '{"apiVersion": "helm.cattle.io/v1", "kind": "HelmChart", "metadata": {"namespace": "kube-system", "name": "%s"},
    "spec": {"chartContent": "%s", "targetNamespace": "%s", "bootstrap": %s, "failurePolicy": "abort", "valuesContent": "# @ATTEMPT@"}}' \
    "$RELEASE" "$(tar --create --gzip --directory "$folder" empty | base64 --wrap 0)" "$RELEASE_NAMESPACE" "${IS_BOOTSTRAP:-false}"
}
