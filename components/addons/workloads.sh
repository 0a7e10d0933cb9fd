# shellcheck shell=bash
# Waits until the Deployments, StatefulSets and DaemonSets of a release run its latest pods, and those are available.

wait_for_workloads() {
  progress 'waiting for its workloads' 'an image cannot be pulled, a pod cannot be placed, or it does not become ready'
  within "$READY_TIMEOUT" are_workloads_available || { describe_pods "$RELEASE_NAMESPACE" && exit 1; }
}

# Each kind has only one of the fields that stand side by side. A node that is down holds up a DaemonSet's update.
are_workloads_available() {
  local workloads down verdict=0 kind namespace name generation observed wanted updated available total manual
  down=$(kube get nodes --output 'jsonpath={.items[*].status.conditions[?(@.type=="Ready")].status}') || return
  down=$(grep -oE 'False|Unknown' <<<"$down" | wc -l) || true
  workloads=$(objects_of_release deployments,statefulsets,daemonsets '{.metadata.generation},{.status.observedGeneration},'\
'{.spec.replicas}{.status.desiredNumberScheduled},{.status.updatedReplicas}{.status.updatedNumberScheduled},'\
'{.status.availableReplicas}{.status.numberAvailable},{.status.replicas},'\
'{.spec.updateStrategy.type}{.spec.updateStrategy.rollingUpdate.partition}') || return
  [[ -n $workloads ]] || return 0
  while IFS=, read -r kind namespace name generation observed wanted updated available total manual; do
    [[ $manual =~ OnDelete|[1-9] ]] && updated=$wanted
    [[ $kind == DaemonSet ]] && ((down > 0)) && updated=$wanted available=$((available + down))
    ((observed == generation && updated >= wanted && available >= wanted && total <= wanted)) && continue
    echo "$kind $namespace/$name: $((updated)) of $((wanted)) pods are up to date, and $((available)) are available"
    [[ $kind != StatefulSet || $observed != "$generation" || $manual =~ OnDelete|[1-9] ]] || replace_stuck_pods "$namespace" "$name"
    verdict=1
  done <<<"$workloads"
  ((verdict == 0)) || sleep 1
  return "$verdict"
}

# A StatefulSet waits for ever for the pod of an edit that failed, even when that edit has been taken back.
replace_stuck_pods() {
  local latest pod
  latest=$(field "$1" "statefulset/$2" '{.status.updateRevision}') && [[ -n $latest ]] || return
  kube get pods --namespace "$1" --selector "controller-revision-hash notin ($latest)" --output \
    'jsonpath={range .items[*]}{.metadata.ownerReferences[0].name} {.status.conditions[?(@.type=="Ready")].status} {.metadata.name}{"\n"}{end}' |
    awk -v set="$2" '$1 == set && $2 != "True" && $NF ~ "^" set "-[0-9]+$" { print $NF }' |
    while read -r pod; do kube delete pod --namespace "$1" "$pod" --wait=false; done
}

describe_pods() {
  kube get pods --namespace "$1" --no-headers | grep -vE ' ([0-9]+)/\1 +Running| Completed ' | head -n 8 || true
  kube get events --namespace "$1" --field-selector type=Warning --sort-by .lastTimestamp --output \
    'jsonpath={range .items[*]}{.involvedObject.name}: {.message}{"\n"}{end}' | tail -n 8 | redact || true
}
