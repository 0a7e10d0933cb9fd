// Declared here, and not taken from @pulumi/pulumiservice: Pulumi downloads the plugin of every package under
// node_modules, so every cluster's stack would need that one too. The engine fetches it when this project runs.
import * as pulumi from "@pulumi/pulumi";

const PLUGIN_VERSION = "1.3.0";

export class AgentPool extends pulumi.CustomResource {
  declare readonly agentPoolId: pulumi.Output<string>;
  declare readonly tokenValue: pulumi.Output<string>;

  constructor(name: string, args: { organizationName: string; name: string }) {
    super(
      "pulumiservice:index:AgentPool",
      name,
      { ...args, agentPoolId: undefined, tokenValue: undefined },
      { version: PLUGIN_VERSION, additionalSecretOutputs: ["tokenValue"], replaceOnChanges: ["organizationName"] },
    );
  }
}

interface DeploymentSettingsArgs {
  organization: string;
  project: string;
  stack: string;
  agentPoolId?: pulumi.Input<string>;
  sourceContext: { git: { branch: string } };
  vcs: {
    provider: string;
    repository: string;
    deployCommits: boolean;
    previewPullRequests: boolean;
    pullRequestTemplate: boolean;
    paths: string[];
  };
  operationContext: { environmentVariables: Record<string, pulumi.Input<string>> };
}

export class DeploymentSettings extends pulumi.CustomResource {
  constructor(name: string, args: DeploymentSettingsArgs) {
    super("pulumiservice:index:DeploymentSettings", name, args, { version: PLUGIN_VERSION });
  }
}
