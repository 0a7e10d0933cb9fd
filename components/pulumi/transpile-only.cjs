// The Pulumi.yaml that `kubestead init` writes preloads this. Pulumi's own TypeScript then runs the program with no
// check of its types, for which that release is too old.
require("node:process").env.PULUMI_NODEJS_TRANSPILE_ONLY ??= "true";
