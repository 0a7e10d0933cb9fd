name: platform
description: A program that uses kubestead as a library, and passes its kubeconfig on
main: index.ts
runtime:
  name: nodejs
  options:
    typescript: false
    nodeargs: --require tsx/cjs
plugins:
  providers:
    # It starts the Proxmox plugin so that it trusts proxmox.ca.
    - { name: proxmoxve, path: node_modules/kubestead/dist/components/hypervisor/proxmox/plugin }
