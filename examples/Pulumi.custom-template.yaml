# yaml-language-server: $schema=../docs/stack.schema.json
# A customised worker template. `guest` and `registries` reach the fixed nodes and every clone alike.
config:
  kubestead:proxmox:
    endpoint: https://london-a:8006
    hosts: [london-a]
    # apiToken: pulumi config set --secret --path proxmox.apiToken
  kubestead:network:
    subnet: 192.168.100.0/24
    gateway: 192.168.100.1
  kubestead:image:
    url: https://cloud.debian.org/images/cloud/trixie/latest/debian-13-genericcloud-amd64.qcow2
  kubestead:kubernetes:
    version: v1.36.4+k3s1
    registries:
      mirrors:
        docker.io:
          endpoint: [https://registry.example.com]
  kubestead:guest:
    user: ops
    # passwordHash: openssl passwd -6 | pulumi config set --secret --path guest.passwordHash
    packages: [jq, socat]
    files:
      - path: /etc/systemd/journald.conf.d/size.conf
        content: |
          [Journal]
          SystemMaxUse=500M
    commands:
      - systemctl restart systemd-journald
    afterJoin:
      - k3s --version > /etc/k3s-release
  kubestead:controlPlane:
    address: 192.168.100.10
    vmId: 8100
  kubestead:workerTemplate:
    vmId: 8000
    cores: 8
    memory: 8192
    # For a plain template and no cluster, set this to false and leave out controlPlane.
    join: true
