# yaml-language-server: $schema=../docs/stack.schema.json
# Full clones of a Packer-built Debian template, with an API token alone and every address from DHCP.
config:
  kubestead:proxmox:
    endpoint: https://london-a:8006
    hosts: [london-a]
    ssh: false
    tags: [debian, k8s]
    # apiToken: pulumi config set --secret --path proxmox.apiToken
  kubestead:image:
    template: debian-12-packer
  kubestead:kubernetes:
    version: v1.36.4+k3s1
  kubestead:guest:
    user: ops
    sshKeys:
      - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIMASrGdgf7f4fg28OHe+CIKUi9GPtck0omPbYoelMHM6 replace-with-yours
  kubestead:controlPlane:
    name: k8s-cp-01
    address: dhcp # Reserve its lease in the router.
    cores: 2
    cpuType: host
    memory: 6144
    disk: 32G
  kubestead:workers:
    general:
      name: k8s-worker-01
      count: 2
      address: dhcp
      cores: 1
      cpuType: host
      memory: 2048
      disk: 32G
  kubestead:ansible:
    playbook: examples/playbook.yaml
    when: afterReady
