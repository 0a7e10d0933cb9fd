name: kubestead-deployments
description: Has Pulumi Deployments run a kubestead stack on every push
main: index.ts
runtime:
  name: nodejs
  options:
    typescript: false
    nodeargs: --require tsx/cjs
