import { expect } from "chai";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ClusterComponent, ControlPlane, WorkerTemplate } from "../../components";
import { deploy, failureOf, londonA, mockPassword, NODE_TOKEN } from "./mocks";
import { root } from "./stack-file";

describe("the library", () => {
  it("makes two clusters in one program that share no name, id, file or secret", async () => {
    const second = { "controlPlane.address": "192.168.100.30", "controlPlane.vmId": 9100, "workerTemplate.vmId": 9101 };
    const made = await deploy(() => ({
      blue: new ClusterComponent("blue", londonA({ name: "blue", "workers.general.count": 1 })).serverToken,
      green: new ClusterComponent("green", londonA({ name: "green", "workers.general.count": 1, ...second }))
        .serverToken,
    }));
    const vms = made.ofType("VmLegacy").map(({ inputs }) => inputs);
    const files = made.ofType("FileLegacy").filter(({ name }) => !name.endsWith("-file"));
    expect([vms.length, files.length]).to.eql([6, 6]);
    for (const values of [
      made.resources.map(({ type, name }) => `${type} ${name}`),
      vms.map(({ name }) => name),
      vms.map(({ vmId }) => vmId),
      files.map(({ inputs }) => inputs.sourceRaw.fileName),
      Object.values(made.outputs),
    ]) {
      expect([...new Set(values)]).to.deep.equal(values);
    }
    for (const { name, dependsOn } of made.resources) {
      for (const other of dependsOn) expect(other.split("-")[0], name).to.equal(name.split("-")[0]);
    }
  });

  it("makes a control plane alone, and a template alone that joins it", async () => {
    const { controlPlane, workerTemplate, ...shared } = londonA();
    const made = await deploy(() => {
      const servers = new ControlPlane("servers", { ...shared, controlPlane });
      const kubernetes = { ...shared.kubernetes, join: { endpoint: servers.apiEndpoint, token: servers.nodeToken } };
      const { info, cloudConfig } = new WorkerTemplate("clones", { ...shared, kubernetes, workerTemplate });
      return { kubeconfig: servers.kubeconfig, info, cloudConfig };
    });
    expect(made.ofType("VmLegacy").map(({ inputs }) => inputs.vmId)).to.have.members([9000, 9001]);
    expect(made.outputs.info).to.deep.equal({ name: "london-a-worker-template", id: 9001 });
    expect(made.secretOutputs).to.have.members(["kubeconfig", "cloudConfig"]);

    const snippet = made.named("clones-snippet-london-a");
    expect(snippet.dependsOn).to.include("servers-bootstrap");
    expect(snippet.inputs.sourceRaw.data)
      .to.include(`token: ${NODE_TOKEN}`)
      .and.include("server: https://192.168.100.10:6443")
      .and.not.include(mockPassword("servers-server-secret"));
  });

  it("asks a template alone which cluster to join", async () => {
    const { message } = await failureOf(deploy(() => new WorkerTemplate("a", londonA({ controlPlane: undefined }))));
    expect(message).to.include("kubernetes.join");
  });
});

describe("the lock file", () => {
  it("holds no Pulumi plugin that a cluster does not use, since every stack would download it", () => {
    const { packages } = JSON.parse(readFileSync(join(root, "package-lock.json"), "utf8"));
    const names = Object.keys(packages).flatMap((path) => /node_modules\/@pulumi\/([^/]+)$/.exec(path)?.[1] ?? []);
    expect(names).to.have.members(["command", "proxmoxve", "pulumi", "random", "tls"]);
  });
});
