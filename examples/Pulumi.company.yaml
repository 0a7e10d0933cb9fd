# yaml-language-server: $schema=../docs/stack.schema.json
# A company's site: a proxy, a storage network, a GPU pool and sign-on. docs/machines.md explains each part.
config:
  kubestead:proxmox:
    endpoint: [https://pve1.corp.example:8006, https://pve2.corp.example:8006]
    hosts: [pve1, pve2, pve3]
  kubestead:network:
    subnet: 192.168.100.0/24
    gateway: 192.168.100.1
  kubestead:proxy:
    http: http://proxy.corp.example:3128
    noProxy: [.corp.example]
    username: kubernetes # pulumi config set --secret --path proxy.password
  kubestead:image:
    url: https://cloud.debian.org/images/cloud/trixie/latest/debian-13-genericcloud-amd64.qcow2
  kubestead:guest:
    sshKeys: [~/.ssh/id_ed25519.pub]
    trustedCas: [corp-ca.pem]
  kubestead:kubernetes:
    version: v1.36.4+k3s1
    apiAddress: 192.168.100.9
    oidc:
      issuer: https://login.corp.example/realms/staff
      clientId: kubernetes
      usernameClaim: email
      scopes: [email]
      ca: corp-ca.pem
      roles:
        platform: cluster-admin
        developers: { role: edit, namespaces: [apps] }
        support: { role: view, namespaces: [apps] }
  kubestead:controlPlane:
    count: 3
    address: 192.168.100.10
  kubestead:workers:
    general:
      count: 3
      address: 192.168.100.20
      networks: [{ bridge: vmbr1, mtu: 9000, address: 172.16.5.20/24 }]
      extraDisks: [{ size: 200G, mount: /var/lib/longhorn, ssd: true }]
      guest:
        packages: [open-iscsi, nfs-common]
    gpu:
      address: 192.168.100.30
      hosts: [pve3]
      image: # Debian's cloud kernel has no drivers for real devices
        url: https://cloud-images.ubuntu.com/noble/current/noble-server-cloudimg-amd64.img
      cores: 8
      cpuType: host
      memory: 32G
      machine: q35
      bios: ovmf
      pci: [gpu]
      networks: [{ bridge: vmbr1, mtu: 9000, address: 172.16.5.30/24 }]
      agentConfig:
        kubelet-arg: [max-pods=30]
      taints: [gpu=true:NoSchedule]
