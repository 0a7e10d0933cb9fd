# shellcheck shell=bash
# A hold keeps pods off claims: no new pod may mount one. No replica count changes, so Helm and Flux have nothing to undo.
# It is a policy named after its reason: backup, restore or recovery. A claim is "<namespace>/<name>".

# held REASON: prints its claims.
held() {
  insist kube get validatingadmissionpolicy "kubestead-$1" --ignore-not-found --output 'jsonpath={.metadata.annotations.kubestead\.io/claims}'
}

# hold REASON CLAIM...: adds to those that it has.
hold() {
  local earlier
  earlier=$(held "$1")
  # shellcheck disable=SC2086 # a list of names
  set_hold "$@" $earlier
}

set_hold() {
  local objects
  if (($# == 1)); then
    within 60 kube delete validatingadmissionpolicybinding,validatingadmissionpolicy "kubestead-$1" --ignore-not-found
    return
  fi
  objects=$(jq --null-input --arg reason "$1" --arg helper "$HELPER" '($ARGS.positional | unique) as $claims | "kubestead-\($reason)" as $name |
    {apiVersion: "v1", kind: "List", items: [
      {kind: "ValidatingAdmissionPolicy", metadata: {$name, annotations: {"kubestead.io/claims": ($claims | join(" "))}}, spec: {
        matchConstraints: {
          resourceRules: [{apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"]}],
          objectSelector: {matchExpressions: [{key: $helper, operator: "DoesNotExist"}]}},
        validations: [{message: "kubestead holds its claim for a \($reason)", expression:
          "!has(object.spec.volumes) || !object.spec.volumes.exists(it, has(it.persistentVolumeClaim) && (request.namespace + \"/\" + it.persistentVolumeClaim.claimName) in \($claims))"}]}},
      {kind: "ValidatingAdmissionPolicyBinding", metadata: {$name}, spec: {policyName: $name, validationActions: ["Deny"]}}
    ] | map({apiVersion: "admissionregistration.k8s.io/v1"} + .)}' --args "${@:2}")
  within 60 apply_json "$objects"
}

# is_refused REASON CLAIM: a policy takes a moment to count.
is_refused() {
  [[ $(holder_pod "${2%/*}" '{}' "${2#*/}" | jq 'del(.metadata.labels)' |
    kube create --dry-run=server --validate=false --filename - 2>&1) == *"kubestead-$1"* ]]
}

is_admitted() { ! is_refused "$@"; }

# users_of NAMESPACE NAME...: prints the list of the pods that mount any of these claims, or are about to.
users_of() {
  insist kube get pods --namespace "$1" --selector "!$HELPER" --output json | jq '[.items[] |
    select(.status.phase | IN("Succeeded", "Failed") | not) |
    select(any(.spec.volumes[]?; .persistentVolumeClaim.claimName | IN($ARGS.positional[])))]' --args "${@:2}"
}

# delete_users NAMESPACE NAME...: for claims that are held. It succeeds once none is left.
delete_users() {
  local pods kept
  pods=$(users_of "$@") || return
  [[ $pods != '[]' ]] || return 0
  # Nothing else would make a pod again that has no owner.
  kept=$(jq --arg namespace "$BACKUP_NAMESPACE" '.[] | select((.metadata.ownerReferences | not) and (.metadata.deletionTimestamp | not)) |
    {apiVersion: "v1", kind: "ConfigMap", metadata: {$namespace, name: "pod-\(.metadata.uid)", labels: {"kubestead.io/stopped": "true"}},
     data: {pod: ({apiVersion, kind, metadata: (.metadata | {namespace, name, labels, annotations}), spec: (.spec | del(.ephemeralContainers))} | tojson)}}' <<<"$pods")
  [[ -z $kept ]] || apply_json "$kept" || return
  jq --raw-output '.[].metadata.name' <<<"$pods" | xargs echo | {
    read -ra names && kube delete pods --namespace "$1" --ignore-not-found --wait=false "${names[@]}"
  }
  return 1
}

# stop_users REASON NAMESPACE NAME...
stop_users() {
  local names=("${@:3}")
  progress "stopping the pods of $2/$3" 'a pod does not end; is its node down?'
  hold "$1" "${names[@]/#/$2/}"
  within 60 is_refused "$1" "$2/$3"
  within "$READY_TIMEOUT" delete_users "${@:2}"
}

# release REASON [CLAIM...]: with no claim, all.
release() {
  local reason=$1 earlier claim freed=() staying=() namespace
  shift
  earlier=$(held "$reason")
  for claim in $earlier; do
    if (($# == 0)) || [[ " $* " == *" $claim "* ]]; then freed+=("$claim"); else staying+=("$claim"); fi
  done
  if ((${#freed[@]} > 0)); then
    set_hold "$reason" "${staying[@]}"
    within 60 is_admitted "$reason" "${freed[0]}"
    for namespace in $(printf '%s\n' "${freed[@]%/*}" | sort --unique); do wake_controllers "$namespace"; done
  fi
  start_ownerless_pods
}

# One that has been refused for long would wait as long again before its next try.
wake_controllers() {
  local annotation
  for annotation in kubestead.io/woken=true kubestead.io/woken-; do
    kube annotate statefulsets,replicasets,daemonsets,jobs --namespace "$1" --all --overwrite "$annotation" || true
  done
}

# One whose claim is still held is refused, and stays on the list.
start_ownerless_pods() {
  local name pod answer
  for name in $(insist own get configmaps --selector kubestead.io/stopped --output name); do
    pod=$(insist own get "$name" --output 'jsonpath={.data.pod}')
    kube get node "$(jq --raw-output .spec.nodeName <<<"$pod")" &>/dev/null || pod=$(jq 'del(.spec.nodeName)' <<<"$pod")
    answer=$(kube create --validate=false --filename - <<<"$pod" 2>&1) || [[ $answer =~ already\ exists && ! $answer =~ being\ deleted ]] || continue
    within 60 own delete "$name"
  done
}
