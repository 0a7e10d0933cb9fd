# shellcheck shell=bash
# What a plan is made from. It changes nothing, and writes no log. Each line that it prints is a word and its value.
# Takes: NODE, ROLE, FILE_PATHS, ASKS_FOR_ITS_NODE. For the cluster: REFERENCES, COUNTS_PODS.

say() { printf '%s %s\n' "$1" "$(tr -d '\n' <<<"$2")"; }

observe_node() {
  local name path own
  for name in joined installed restart applied disruption patches reboot; do say "$name" "$(read_state "$name")"; done
  [[ ! -e /run/reboot-required ]] || say reboot-required 1
  say boot "$(</proc/sys/kernel/random/boot_id)"
  say files "$(for path in "${FILE_PATHS[@]}"; do cat "$path" 2>/dev/null || true; printf '\0'; done | sha256sum)"
  [[ -n $(read_state joined) ]] || return 0
  say service "$(state_of_services)"
  if [[ $ROLE == server ]]; then
    ! kube --request-timeout 3s get --raw /readyz &>/dev/null || say api 1
  elif [[ $ASKS_FOR_ITS_NODE == 1 ]]; then
    ! own=$(kube_as_node --request-timeout 3s get node "$NODE" --ignore-not-found --output json 2>/dev/null) || say node "$own"
  fi
}

state_of_services() {
  local unit state=active
  for unit in $(service_names); do
    case $(systemctl show --property ActiveState,NRestarts "$unit" | sort | paste -sd ' ') in
    ActiveState=active\ *) ;;
    'ActiveState=activating NRestarts=0') state=starting ;;
    *) echo stopped && return ;;
    esac
  done
  echo "$state"
}

# Each answer is assigned before it is used, so that no answer at all is a failure and not an empty list.
observe_cluster() {
  local answer addons reference
  answer=$(insist kube get nodes,persistentvolumes,persistentvolumeclaims --all-namespaces --output json)
  say objects "$answer"
  answer=$(insist etcd_members)
  say etcd "${answer//$'\n'/ }"
  if [[ $COUNTS_PODS == 1 ]]; then
    answer=$(insist kube get pods --all-namespaces --field-selector status.phase!=Succeeded,status.phase!=Failed --output \
      'jsonpath={range .items[*]}{.spec.nodeName}/{.metadata.ownerReferences[0].kind} {end}')
    say pods "$answer"
  fi
  addons=$(insist kube --namespace kube-system get configmaps --sort-by .metadata.creationTimestamp --output \
    'jsonpath={range .items[*]}{.metadata.name} {end}')
  say addons "$addons"
  if [[ $addons == *kubestead-chart-* ]]; then
    answer=$(insist field kube-system helmcharts.helm.cattle.io '{range .items[*]}{.metadata.name}={.spec.targetNamespace} {end}')
    say charts "$answer"
  fi
  if [[ $addons == *kubestead-load-balancer* ]]; then
    answer=$(insist kube get services --all-namespaces --output \
      'jsonpath={range .items[?(@.metadata.annotations.metallb\.io/ip-allocated-from-pool=="kubestead")]}{.status.loadBalancer.ingress[0].ip}={.metadata.namespace}/{.metadata.name} {end}')
    say addresses "$answer"
  fi
  [[ " $addons" == *' kubestead-manifests '* ]] || return 0
  answer=$(insist field kube-system configmap/kubestead-manifests '{.data.objects}')
  while read -r reference; do
    describe_dropped "$reference"
  done < <(grep -vxFf <(printf '%s\n' "${REFERENCES[@]}" '') <<<"$answer")
}

describe_dropped() {
  local found
  found=$(insist field "${1%% *}" "${1#* }" \
    '{.kind} {.metadata.name} {.metadata.namespace} {.metadata.annotations.kubestead\.io/keep} {.metadata.labels.kustomize\.toolkit\.fluxcd\.io/name}')
  [[ -z $found ]] || say dropped "$found"
}
