name: platform
description: A program that uses kubestead as a library, and passes its kubeconfig on
main: index.ts
runtime:
  name: nodejs
  options:
    typescript: false
    nodeargs: --require tsx/cjs
