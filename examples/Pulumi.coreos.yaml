# yaml-language-server: $schema=../docs/stack.schema.json
# Clones of a Fedora CoreOS template. It has no cloud-init, so it must hold a key and run the guest agent already.
config:
  kubestead:proxmox:
    endpoint: https://london-a:8006
    hosts: [london-a]
    insecure: true
    ssh: false
    pool: kubernetes
    timeouts: { create: 30m, delete: 2h }
    # apiToken: pulumi config set --secret --path proxmox.apiToken
  kubestead:image:
    template: fedora-coreos
  kubestead:kubernetes:
    version: v1.36.4+k3s1
  kubestead:guest:
    user: core
    # privateKey: pulumi config set --secret --path guest.privateKey < the-key-that-the-template-lets-in
  kubestead:controlPlane:
    vmId: 3120
    address: dhcp # Reserve its lease in the router.
    sockets: 2
    cores: 2
    memory: 2048
    disk: 10G
  kubestead:workers:
    general:
      count: 3
      vmId: 3130
      address: dhcp
      sockets: 2
      cores: 2
      memory: 2048
      disk: 10G
