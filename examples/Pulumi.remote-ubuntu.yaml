# Ubuntu nodes on another machine's libvirt, with static addresses on its bridge. See docs/kubeadm-and-libvirt.md.
config:
  kubestead:libvirt:
    uri: qemu+ssh://ops@kvm-host/system
    poolPath: /srv/kubestead
    bridge: br0
    spice: true
  kubestead:network:
    subnet: 192.168.100.0/24
    gateway: 192.168.100.1
  kubestead:image:
    url: https://cloud-images.ubuntu.com/releases/noble/release/ubuntu-24.04-server-cloudimg-amd64.img
  kubestead:kubernetes:
    version: v1.36.4+k3s1
  kubestead:guest:
    user: ubuntu
    # For the console: openssl passwd -6 | pulumi config set --secret --path guest.passwordHash
  kubestead:controlPlane:
    address: 192.168.100.10
  kubestead:workers:
    general:
      count: 2
      address: 192.168.100.20
      cores: 4
      memory: 8G
      disk: 64G
  kubestead:workerTemplate:
    cores: 4
    memory: 8G
