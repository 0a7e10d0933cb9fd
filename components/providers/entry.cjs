// `kubestead/providers`, which every stack's state names. Pulumi's `nodeargs` do not reach the process that loads it.
const { existsSync } = require("node:fs");

const isCheckout = existsSync(`${__dirname}/index.ts`);
if (isCheckout) require("tsx/cjs");
module.exports = require(isCheckout ? "./index.ts" : "../../dist/components/providers");
