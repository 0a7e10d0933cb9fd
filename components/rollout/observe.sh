# shellcheck shell=bash
# What a plan is made from. It changes nothing, and writes no log. Each line that it prints is a word and its value.
# Takes: NODE, ROLE, FILE_PATHS, ASKS_FOR_ITS_NODE. For the cluster: REFERENCES, COUNTS_PODS.

say() { printf '%s %s\n' "$1" "$(tr -d '\n' <<<"$2")"; }

observe_node() {
  local name path own
  for name in joined installed restart applied disruption patches reboot; do say "$name" "$(read_state "$name")"; done
  [[ ! -e /run/reboot-required ]] || say reboot-required 1
  [[ ! -e /etc/kubestead/firewall.nft ]] || say firewall 1
  say boot "$(</proc/sys/kernel/random/boot_id)"
  say files "$(for path in "${FILE_PATHS[@]}"; do cat "$path" 2>/dev/null || true; printf '\0'; done | sha256sum)"
  [[ -n $(read_state joined) ]] || return 0
  say service "$(state_of_services)"
  say certificates "$(state_of_certificates)"
  observe_credentials
  if [[ $ROLE == server ]]; then
    [[ -z $(read_state api-address) ]] || say api-address "$(state_of_api_address)"
    [[ ! -e /etc/kubestead/backup.sh ]] || say backup 1
    ! encrypts_secrets || say encrypts 1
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

state_of_api_address() {
  systemctl is-active --quiet keepalived || { echo stopped && return; }
  if [[ -n $(ip -oneline -4 address show to "$(read_state api-address)/32") ]]; then echo held; else echo standby; fi
}

# With no server of ours to ask. A kubelet may read only the claims and volumes of its own pods.
observe_local_data() {
  local folder namespace claims claim answer
  [[ -n $(read_state joined) ]] || return 0
  for folder in /var/lib/rancher/k3s/storage/*/ /opt/local-path-provisioner/*/; do
    [[ ! -d $folder ]] || say folder "$(basename "$folder")"
  done
  claims=$(kube_as_node get pods --all-namespaces --field-selector "spec.nodeName=$NODE" --output \
    'jsonpath={range .items[*]}{.metadata.namespace} {.spec.volumes[*].persistentVolumeClaim.claimName}{"\n"}{end}')
  while read -r namespace claims; do
    for claim in $claims; do
      answer=$(kube_as_node get persistentvolumeclaim --namespace "$namespace" "$claim" --ignore-not-found --output 'jsonpath={.spec.volumeName}')
      [[ -n $answer ]] || continue
      answer=$(kube_as_node get persistentvolume "$answer" --output json)
      say volume "$answer"
    done
  done <<<"$claims"
}

# Each answer is assigned before it is used, so that no answer at all is a failure and not an empty list.
observe_cluster() {
  local answer addons reference of_etcd of_addons
  exec {of_etcd}< <(insist etcd_members && echo .)
  exec {of_addons}< <(insist kube --namespace kube-system get configmaps --sort-by .metadata.creationTimestamp --output \
    'jsonpath={range .items[*]}{.metadata.name} {end}' && echo .)
  answer=$(insist kube get nodes,namespaces,persistentvolumes,persistentvolumeclaims,storageclasses,volumeattachments \
    --all-namespaces --output json)
  say objects "$answer"
  answer=$(cat <&"$of_etcd") addons=$(cat <&"$of_addons")
  # The dot tells an answer from a failure.
  [[ $answer == *. && $addons == *. ]] || return 1
  answer=${answer%.} addons=${addons%.}
  say etcd "${answer//$'\n'/ }"
  if [[ $COUNTS_PODS == 1 ]]; then
    answer=$(insist kube get pods --all-namespaces --field-selector status.phase!=Succeeded,status.phase!=Failed --output \
      'jsonpath={range .items[*]}{.spec.nodeName}/{.metadata.ownerReferences[0].kind} {end}')
    say pods "$answer"
  fi
  say addons "$addons"
  [[ ! $addons =~ kubestead-(chart-|flux|autoscaler|load-balancer|volumes|cert-manager) ]] || observe_releases
  if [[ $addons == *kubestead-load-balancer* ]]; then
    answer=$(insist kube get services --all-namespaces --output \
      'jsonpath={range .items[*]}{.metadata.annotations.metallb\.io/ip-allocated-from-pool} {.status.loadBalancer.ingress[0].ip}={.metadata.namespace}/{.metadata.name}{"\n"}{end}')
    say addresses "$(awk '$1 ~ /^kubestead(-[0-9-]+)?$/ { printf "%s ", $2 }' <<<"$answer")"
  fi
  [[ " $addons" == *' kubestead-manifests '* ]] || return 0
  answer=$(insist field kube-system configmap/kubestead-manifests '{.data.objects}')
  say namespaces "$(sed -n 's|^[^ ]* Namespace/\(.*\)|\1 |p' <<<"$answer")"
  while read -r reference; do
    describe_dropped "$reference"
  done < <(grep -vxFf <(printf '%s\n' "${REFERENCES[@]}" '') <<<"$answer")
}

observe_releases() {
  local answer ours='.metadata.annotations.kubestead\.io'
  answer=$(insist field kube-system helmcharts.helm.cattle.io \
    "{range .items[*]}{.metadata.name},{.spec.targetNamespace},{$ours/addon},{$ours/deployed},{$ours/workloads} {end}")
  say charts "$answer"
  answer=$(insist kube get secrets --all-namespaces --selector owner=helm,status!=superseded --output \
    'jsonpath={range .items[*]}{.metadata.namespace},{.metadata.labels.name},{.metadata.labels.version},{.metadata.labels.status} {end}')
  say revisions "$answer"
  answer=$(insist kube get deployments,statefulsets,daemonsets --all-namespaces --selector app.kubernetes.io/managed-by=Helm --output \
    'jsonpath={range .items[*]}{.kind}/{.metadata.namespace}/{.metadata.name},{.spec.replicas}{.status.desiredNumberScheduled},{.status.availableReplicas}{.status.numberAvailable} {end}')
  say workloads "$answer"
}

describe_dropped() {
  local found
  found=$(insist field "${1%% *}" "${1#* }" \
    '{.kind} {.metadata.name} {.metadata.namespace} {.metadata.annotations.kubestead\.io/keep} {.metadata.labels.kustomize\.toolkit\.fluxcd\.io/name}')
  [[ -z $found ]] || say dropped "$found"
}
