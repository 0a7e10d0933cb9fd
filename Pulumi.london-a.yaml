# yaml-language-server: $schema=docs/stack.schema.json
config:
  kubestead:proxmox:
    endpoint: https://london-a:8006
    hosts: [london-a]
    diskDatastore: local-lvm
    snippetDatastore: local
    bridge: vmbr0
    # apiToken: pulumi config set --secret --path proxmox.apiToken, or PROXMOX_VE_API_TOKEN
    # ssh: {user: root, privateKey or password: <secret>}; the SSH agent by default
  kubestead:network:
    subnet: 192.168.100.0/24
    gateway: 192.168.100.1
  kubestead:image:
    url: https://cloud.debian.org/images/cloud/bookworm/latest/debian-12-genericcloud-amd64.qcow2
  kubestead:kubernetes:
    version: v1.36.4+k3s1
  kubestead:controlPlane:
    address: 192.168.100.10
    vmId: 9000
    cores: 2
    memory: 4096
  kubestead:workerTemplate:
    vmId: 9001
    cores: 4
    memory: 8192
