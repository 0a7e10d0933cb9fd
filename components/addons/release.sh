# shellcheck shell=bash
# Sees a Helm release through, by way of k3s's Helm controller. Helm's own records tell how it went: the job's status
# does not. Takes what addon.sh does, and: RELEASE, RELEASE_NAMESPACE, HELM_CHART, FIRST_BATCHES, DIGEST, IS_BOOTSTRAP,
# IS_EARLY, HAS_OWN_CAS, CONTROLLER, SERVER_LABEL_VALUE, SERVER_TOLERATIONS.

# In a new cluster, DNS and the webhooks of other charts may still be starting.
STARTING='connection refused|connection reset|i/o timeout|server misbehaving|failed calling webhook|etcdserver:'
STARTING+='|cluster unreachable|unable to handle|TLS handshake timeout|no route to host'
PATIENCE=90

apply_release() {
  deploy_release
  [[ $IS_EARLY == 1 ]] || finish_release
}

finish_release() {
  wait_for_workloads
  apply_addon
}

# shellcheck disable=SC2034 # addon.sh reads it
deploy_release() {
  local earlier batch applied=''
  read_inventory
  within "$READY_TIMEOUT" write_inventory "${earlier[@]}" "${REFERENCES[@]}"
  begin_helm
  if ! is_deployed; then
    halt_job
    keep_claims
    [[ $HAS_OWN_CAS == 0 ]] || within 60 publish_cas
    for batch in "${FIRST_BATCHES[@]}"; do apply_batch "$batch"; done
    deploy "$HELM_CHART"
  fi
  within 60 annotate_chart "kubestead.io/deployed=$DIGEST" "kubestead.io/workloads=$(insist list_workloads | paste -sd ,)"
  end_helm
}

# Given a CA, Helm trusts no other. So it gets all that this server trusts.
publish_cas() {
  kube create configmap --namespace kube-system kubestead-cas --from-file ca.pem=/etc/ssl/certs/ca-certificates.crt \
    --dry-run=client --output json | server_side_apply
}

# The lock waits for the work of an `up` that was killed. Bootstrap charts share one, since they share the label.
begin_helm() {
  exec 8>"/run/kubestead-helm-$([[ $IS_BOOTSTRAP == true ]] || echo "$RELEASE").lock"
  flock 8
  [[ -z $CONTROLLER ]] || NODE=helm-controller apply_batch "$CONTROLLER"
  trap 'report_failure; end_helm' EXIT
  label_this_server true
}

end_helm() {
  label_this_server "$SERVER_LABEL_VALUE"
  trap report_failure EXIT
  exec 8>&-
}

# A bootstrap job runs only where this label has k3s's value. Another distribution's server wears that for the while.
label_this_server() {
  [[ $IS_BOOTSTRAP == true && $SERVER_LABEL_VALUE != true ]] || return 0
  within 60 kube label node "$(uname -n)" --overwrite "node-role.kubernetes.io/control-plane=$1"
}

chart_field() { field kube-system "helmchart.helm.cattle.io/$RELEASE" "$1"; }

job_field() { field kube-system "job/helm-install-$RELEASE" "$1"; }

annotate_chart() { kube annotate --namespace kube-system "helmchart.helm.cattle.io/$RELEASE" --overwrite "$@"; }

# Prints its number and its status, or nothing.
last_revision() {
  kube get secrets --namespace "$RELEASE_NAMESPACE" --selector "owner=helm,name=$RELEASE" --output \
    'jsonpath={range .items[*]}{.metadata.labels.version} {.metadata.labels.status}{"\n"}{end}' | sort --numeric-sort | tail -n 1
}

record_of() {
  field "$RELEASE_NAMESPACE" "secret/sh.helm.release.v1.$RELEASE.v$1" '{.data.release}' | base64 --decode | base64 --decode | gunzip
}

is_deployed() {
  [[ $(insist chart_field '{.metadata.annotations.kubestead\.io/deployed}') == "$DIGEST" && $(insist last_revision) == *' deployed' ]] || return
  [[ $(insist job_field '{.spec.suspend}{.status.completionTime}') != false ]] || return
  # Helm makes again what has been deleted by hand.
  ! insist chart_field '{.metadata.annotations.kubestead\.io/workloads}' | tr , '\n' | grep -vxFf <(insist list_workloads) | grep .
}

list_workloads() { objects_of_release deployments,statefulsets,daemonsets | sed 's/,$//; s|,|/|g'; }

# deploy HELM_CHART
deploy() {
  local reason deadline=$((SECONDS + PATIENCE))
  [[ -z $(insist chart_field '{.metadata.name}') ]] || within 60 annotate_chart kubestead.io/deployed-
  while true; do
    run_helm "$1"
    [[ -n $reason ]] || return 0
    halt_job
    if [[ ! $reason =~ $STARTING ]] || ((SECONDS >= deadline)); then fail "$(redact <<<"$reason")"; fi
    sleep 3
  done
}

# Sets `reason` if Helm has failed. With no failed revision on record, Helm upgrades from the last good one.
run_helm() {
  local before former_job chart filler=''
  within 60 kube delete secrets --namespace "$RELEASE_NAMESPACE" --selector \
    "owner=helm,name=$RELEASE,status in (failed,pending-install,pending-upgrade,pending-rollback,uninstalling)"
  before=$(insist last_revision)
  former_job=$(insist job_field '{.metadata.uid}')
  # Given no values at all, Helm would keep those of the last revision.
  [[ -z $before || $(insist record_of "${before% *}") != *'"config":{"'* ]] || filler='global: {}'
  chart=${1/@NO_VALUES@/$filler}
  # Without this, Helm 4 refuses every upgrade after one edit with kubectl. An older controller would refuse the field.
  [[ -z $(insist field default customresourcedefinition/helmcharts.helm.cattle.io '{..spec.properties.forceConflicts.type}') ]] ||
    chart=${chart/$'\nspec:\n'/$'\nspec:\n  forceConflicts: true\n'}
  apply_batch "${chart/@ATTEMPT@/$(date +%s%N)}"
  progress 'running Helm' "Helm's job does not start, or does not end"
  within "$READY_TIMEOUT" has_helm_ended "${before% *}" "$former_job" || { describe_pods kube-system && exit 1; }
  reason=$(insist reason_for_failure "${before% *}")
}

# has_helm_ended REVISION_BEFORE FORMER_JOB
has_helm_ended() {
  local revision job
  let_job_onto_servers "helm-install-$RELEASE"
  revision=$(last_revision) || return
  [[ ${revision% *} != "$1" && $revision =~ \ (deployed|failed)$ ]] && return
  job=$(job_field '{.metadata.uid}') && [[ -n $job && $job != "$2" ]] || return
  kube get pods --namespace kube-system --selector "batch.kubernetes.io/controller-uid=$job" --output 'jsonpath={..exitCode}' |
    grep '[1-9]'
}

# A HelmChart takes no tolerations, but a pod may be given more.
let_job_onto_servers() {
  local pod
  [[ $IS_BOOTSTRAP == true && $SERVER_TOLERATIONS != '[]' ]] || return 0
  for pod in $(kube get pods --namespace kube-system --selector "job-name=$1,!kubestead.io/tolerant" --output name); do
    kube patch --namespace kube-system "$pod" --type json --patch "$SERVER_TOLERATIONS" &&
      kube label --namespace kube-system "$pod" kubestead.io/tolerant=true
  done
}

# A chart that cannot be fetched or rendered leaves no record, only a log.
reason_for_failure() {
  local revision text
  revision=$(last_revision) || return
  if [[ ${revision% *} != "$1" && $revision == *' deployed' ]]; then
    return
  elif [[ $revision == *' failed' ]]; then
    text=$(record_of "${revision% *}" | grep -oP '"description":"\K(\\.|[^"\\])*' | sed -n '1s/\\"/"/g;1p') || return
    printf '%b' "$text"
  else
    text=$(job_log --previous || job_log --follow) || return
    grep -v -e '^+' -e '^Error: release: not found' <<<"$text" | sed -n '/^Error/,$p' | head -n 15 | grep . ||
      tail -n 5 <<<"Helm's job has failed: $text"
  fi
}

# While the container starts again, the kubelet may have no log, and say so in the place of one.
job_log() {
  local text
  text=$(kube logs --namespace kube-system "job/helm-install-$RELEASE" "$1" 2>/dev/null) &&
    [[ -n $text && $text != 'unable to retrieve container logs'* ]] && echo "$text"
}

# Left alone, a job that fails would try again for days, and might succeed when nobody expects it.
halt_job() {
  [[ $(insist job_field '{.spec.suspend}{.status.completionTime}') == false ]] || return 0
  within 60 kube patch job --namespace kube-system "helm-install-$RELEASE" --type merge --patch '{"spec":{"suspend":true}}'
  # A pod on a dead node never ends.
  within 45 has_job_stopped ||
    within 60 kube delete pods --namespace kube-system --selector "job-name=helm-install-$RELEASE" --force --wait=false
}

has_job_stopped() { [[ $(job_field '{.status.active}{.status.terminating}') != *[1-9]* ]]; }

# So that no upgrade deletes one, nor a namespace that holds one.
keep_claims() {
  local found kind namespace name
  found=$(insist objects_of_release persistentvolumeclaims,namespaces)
  [[ -n $found ]] || return 0
  while IFS=, read -r kind namespace name _; do
    within 60 kube annotate --namespace "${namespace:-default}" "$kind/$name" --overwrite helm.sh/resource-policy=keep
  done <<<"$found"
}

# objects_of_release KINDS [JSONPATH]: a line for each, with its kind, namespace and name, and then that.
objects_of_release() {
  local whose='{.metadata.annotations.meta\.helm\.sh/release-namespace}/{.metadata.annotations.meta\.helm\.sh/release-name}'
  kube get "$1" --all-namespaces --selector app.kubernetes.io/managed-by=Helm --output \
    "jsonpath={range .items[*]}$whose {.kind},{.metadata.namespace},{.metadata.name},${2:-}{\"\\n\"}{end}" |
    sed -n "s|^$RELEASE_NAMESPACE/$RELEASE ||p"
}
