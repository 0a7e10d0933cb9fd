import { expect } from "chai";
import type { Result } from "../lab";
import { API_ADDRESS, GENERAL_POOL, liveCluster, type LiveCluster, localVolume, SERVERS, worker } from "./live-cluster";

const GREETING = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "greeting" } };
const MATTERS = /:(VmLegacy|PrivateKey|RandomPassword|TemplateKeeper|Ledger|Teardown)$/;

async function expectStopped({ lab, stack }: LiveCluster, ...flags: string[]): Promise<Result> {
  const machines = () => lab.proxmox.vms.map(({ id, running, starts }) => ({ id, running, starts }));
  const before = machines();
  const result = await stack.destroy("--skip-preview", ...flags);
  const lost = result.changes.filter(
    ({ op, type, end, failed }) => op === "delete" && end && !failed && MATTERS.test(type),
  );
  expect(
    lost.map(({ name }) => name),
    result.text,
  ).to.eql([]);
  expect(machines()).to.eql(before);
  if (!flags.some((flag) => flag.startsWith("--exclude"))) expect(result.code, result.text).to.not.equal(0);
  return result;
}

describe("a protected cluster of three servers, a worker with a volume, and manifests", () => {
  const cluster = liveCluster({
    settings: {
      "controlPlane.count": 3,
      "kubernetes.apiAddress": API_ADDRESS,
      "workers.general": GENERAL_POOL,
      manifests: [GREETING],
    },
  });
  before(() => cluster.apply(localVolume(worker(0))));

  const targeting = (name: string) => ["--target", `**::cluster-${name}`, "--target-dependents"];
  const ways = [
    [],
    ["--run-program"],
    ["--continue-on-error"],
    ["--exclude-protected"],
    ["--run-program", "--continue-on-error", "--exclude-protected"],
    ["--refresh"],
    ["--exclude", "**::cluster-protect-all"],
    ...["general", "general-0", "server-2", "template-9001", "server-agent-secret", "manifests", "teardown"].map(
      targeting,
    ),
  ];
  for (const flags of ways) {
    it(`loses nothing to \`destroy --skip-preview ${flags.join(" ")}\`, and the next \`up\` succeeds`, async () => {
      const { outputs } = cluster;
      await expectStopped(cluster, ...flags);
      await cluster.kubectl("get", "configmap", "greeting");
      const { text } = await cluster.up();
      expect(text).to.not.match(/: (draining|starting k3s)/);
      expect({ ...cluster.outputs, plan: [] }).to.eql({ ...outputs, plan: [] });
      expect(await cluster.etcdMembers()).to.eql(SERVERS);
    });
  }

  it("takes consent from an `up` that fails, and a plain destroy then removes everything", async () => {
    await cluster.failingUp({ "controlPlane.protect": false, "guest.commands": ["false"] });
    await cluster.stack.destroy("--skip-preview").orThrow();
    expect(cluster.lab.proxmox.vms).to.eql([]);
  });
});

describe("a protected cluster whose first `up` has failed", () => {
  const cluster = liveCluster({ deployed: false, settings: { "workers.general": GENERAL_POOL } });

  it("loses nothing to a destroy, and is finished by the next `up`", async () => {
    await cluster.failingUp({ "guest.afterJoin": ["sleep 10; false"] });
    expect(cluster.lab.proxmox.vms).to.have.length(3);
    await expectStopped(cluster);
    await expectStopped(cluster, "--exclude-protected");
    cluster.edit({ "guest.afterJoin": undefined });
    await cluster.stack.up("--skip-preview").orThrow();
    await cluster.witness();
    await cluster.expectWhole();
  });
});
