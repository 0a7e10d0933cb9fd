// A project of its own, since a stack that declared its own deployment settings would apply them one run late.
import * as pulumi from "@pulumi/pulumi";
import { AgentPool, DeploymentSettings } from "./pulumi-cloud";

const config = new pulumi.Config();
const organization = pulumi.getOrganization();
const stack = config.get("stack") ?? pulumi.getStack();

/** Besides these, only the stack's own files matter. A docs edit, or another cluster's, starts no run. */
const PROGRAM = ["Pulumi.yaml", "index.ts", "components/**", "cloudinit/**", "package.json", "package-lock.json"];

// Pulumi's own runners cannot reach a LAN.
const givenPool = config.get("agentPoolId");
const pool = givenPool
  ? undefined
  : new AgentPool("runners", { organizationName: organization, name: `kubestead-${stack}` });

// Each value is marked by itself: that is how Pulumi Cloud knows which to encrypt and to mask in logs.
const secrets = Object.entries(config.getObject<Record<string, string>>("secrets") ?? {}).map(
  ([name, value]) => [name, pulumi.secret(String(value))] as const,
);

new DeploymentSettings("cluster", {
  organization,
  project: config.get("project") ?? "kubestead",
  stack,
  agentPoolId: givenPool ?? pool?.agentPoolId,
  sourceContext: { git: { branch: config.get("branch") ?? "main" } },
  vcs: {
    provider: config.get("provider") ?? "github",
    repository: config.require("repository"),
    deployCommits: true,
    previewPullRequests: true,
    // A review stack would claim the same VM ids and addresses.
    pullRequestTemplate: false,
    paths: [...PROGRAM, `Pulumi.${stack}.*`, ...(config.getObject<string[]>("paths") ?? [])],
  },
  operationContext: {
    environmentVariables: {
      ...config.getObject<Record<string, string>>("environment"),
      ...Object.fromEntries(secrets),
    },
  },
});

/** Secret. A runner registers with it. */
export const runnerToken = pool && pulumi.secret(pool.tokenValue);
