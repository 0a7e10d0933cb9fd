name: kubestead
description: A cluster's machines with no cluster on them, for domains that boot nothing
main: index.ts
runtime:
  name: nodejs
  options:
    typescript: false
    nodeargs: --require tsx/cjs
