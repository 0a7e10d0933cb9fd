import { expect } from "chai";
import { deploy, failureOf } from "../test/unit/mocks";

function deployWith(config: object) {
  delete require.cache[require.resolve("./index")];
  const state = () => ({ agentPoolId: "new-pool", tokenValue: "runner-token" });
  return deploy(() => require("./index"), { project: "kubestead-deployments", config, state });
}

describe("the Deployments project", () => {
  it("runs up on a push to main and previews pull requests, on a pool of its own", async () => {
    const made = await deployWith({ repository: "example/homelab", paths: ["playbook.yaml"] });
    const { inputs, dependsOn } = made.named("cluster");
    expect(inputs).to.include({ organization: "acme", project: "kubestead", stack: "london-a" });
    expect(inputs.sourceContext).to.deep.equal({ git: { branch: "main" } });
    expect(inputs.vcs).to.include({
      provider: "github",
      repository: "example/homelab",
      deployCommits: true,
      previewPullRequests: true,
      pullRequestTemplate: false,
    });
    expect(inputs.vcs.paths).to.include.members(["Pulumi.london-a.*", "cloudinit/**", "playbook.yaml"]);
    expect({ pool: inputs.agentPoolId, dependsOn }).to.deep.equal({ pool: "new-pool", dependsOn: ["runners"] });
    expect(made.outputs.runnerToken).to.equal("runner-token");
    expect(made.secretOutputs).to.deep.equal(["runnerToken"]);
  });

  it("takes a pool that exists, and passes secrets as secrets", async () => {
    const variables = { environment: { SSL_CERT_FILE: "ca.pem" }, secrets: { PROXMOX_VE_API_TOKEN: "hunter2" } };
    const made = await deployWith({ repository: "example/homelab", agentPoolId: "old-pool", ...variables });
    const { inputs, secrets } = made.named("cluster");
    expect(made.ofType("AgentPool")).to.deep.equal([]);
    expect(inputs.agentPoolId).to.equal("old-pool");
    expect(inputs.operationContext.environmentVariables).to.deep.equal({
      ...variables.environment,
      ...variables.secrets,
    });
    expect(secrets).to.deep.equal(["operationContext"]);
  });

  it("asks for the repository", async () => {
    expect((await failureOf(deployWith({ agentPoolId: "a" }))).message).to.include("kubestead-deployments:repository");
  });
});
