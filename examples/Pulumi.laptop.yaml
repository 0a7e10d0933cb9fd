# One server and two workers on this machine's libvirt, on its default network. See docs/kubeadm-and-libvirt.md.
config:
  kubestead:libvirt:
    uri: qemu:///system
  kubestead:image:
    url: https://cloud.debian.org/images/cloud/trixie/latest/debian-13-genericcloud-amd64.qcow2
  kubestead:kubernetes:
    version: v1.36.4+k3s1
  kubestead:controlPlane:
    address: dhcp
    memory: 2G
  kubestead:workers:
    worker:
      count: 2
      memory: 2G
