name: kubestead
description: A bare Proxmox VE host to a working k3s cluster in one `pulumi up`
main: index.ts
runtime:
  name: nodejs
  options:
    # tsx starts in a fraction of the time that the built-in ts-node takes.
    typescript: false
    # Pulumi's SDK keeps a stack trace for each property of each resource. Raise the limit to debug a crash.
    # Left alone, V8 lets the heap grow to four times what is in use.
    nodeargs: --require ./components/pulumi/typescript.cjs --stack-trace-limit=0 --heap-growing-percent=20
plugins:
  providers:
    # It starts the Proxmox plugin so that it trusts proxmox.ca.
    - { name: proxmoxve, path: components/hypervisor/proxmox/plugin }
