# yaml-language-server: $schema=../docs/stack.schema.json
# Three servers, two workers, and Grafana on a volume at https://grafana.apps.home.arpa.
config:
  kubestead:proxmox:
    endpoint: https://192.168.100.2:8006
    hosts: [london-a]
  kubestead:network:
    subnet: 192.168.100.0/24
    gateway: 192.168.100.1
  kubestead:image:
    url: https://cloud.debian.org/images/cloud/trixie/latest/debian-13-genericcloud-amd64.qcow2
  kubestead:kubernetes:
    version: v1.36.4+k3s1
    apiAddress: 192.168.100.9
  kubestead:controlPlane:
    count: 3
    address: 192.168.100.10
  kubestead:workers:
    general:
      count: 2
      address: 192.168.100.20
      labels: { tier: apps }
  kubestead:loadBalancer:
    addresses: 192.168.100.240 - 192.168.100.250
  kubestead:volumes:
    datastores: [local-lvm]
  kubestead:https:
    domain: apps.home.arpa
  kubestead:charts:
    grafana:
      repo: https://grafana-community.github.io/helm-charts
      chart: grafana
      version: 12.11.1
      values:
        nodeSelector: { tier: apps }
        persistence: { enabled: true, size: 5Gi }
        deploymentStrategy: { type: Recreate } # a volume fits one node at a time
        ingress: { enabled: true, hosts: [grafana.apps.home.arpa] }
