name: imports-only
main: index.ts
runtime:
  name: nodejs
  options:
    typescript: false
    nodeargs: --require tsx/cjs --stack-trace-limit=0 --heap-growing-percent=20
