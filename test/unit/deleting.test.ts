// The providers that delete, and the guard that stops them. They meet the whole Proxmox double in the lab.
import { runtime } from "@pulumi/pulumi";
import { expect } from "chai";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type Server } from "node:https";
import type { AddressInfo } from "node:net";
import { createSelfSignedCertificate, generatePrivateKey, identityForHost } from "sshpk";
import { fileSweeper } from "../../components/hypervisor/proxmox/providers/file-sweeper";
import { guard } from "../../components/providers/guard";
import { teardown } from "../../components/providers/teardown";
import { thisRun } from "../../components/rollout/this-run";

let clusterId: string;
const newCluster = () => void (clusterId = randomUUID().slice(0, 8));

const outcome = (work: Promise<unknown>) =>
  work.then(
    () => "done",
    ({ message }) => message,
  );

describe("a machine's guard", () => {
  beforeEach(newCluster);
  const stored = (more = {}) => ({
    clusterId,
    key: "pool-0",
    name: "pool-0",
    identity: "m1",
    isServer: false,
    resourceId: "1",
    ...more,
  });
  const replace = (olds = stored()) => guard.diff!("", olds, { ...olds, resourceId: runtime.unknownValue });

  it("fails a deletion that no plan has released", async () => {
    expect(await outcome(guard.delete!("", stored()))).to.include("pool-0 is not deleted");
    thisRun(clusterId).present = { "pool-0": "m1" };
    expect(await outcome(guard.delete!("", stored()))).to.include("pool-0 is not deleted");
  });

  it("finishes one that the plan has released, and passes one of a machine that is gone", async () => {
    thisRun(clusterId).present = {};
    expect(await outcome(guard.delete!("", stored()))).to.equal("done");
    thisRun(clusterId).released.set("pool-0", () => Promise.reject(new Error("the rest of the removal")));
    expect(await outcome(guard.delete!("", stored()))).to.include("the rest of the removal");
  });

  it("refuses to replace a living machine", () => {
    thisRun(clusterId).present = { "pool-0": "m1" };
    expect(replace).to.throw("pool-0 is not replaced");
  });

  it("refuses to replace a lost server that no others stand in for", () => {
    Object.assign(thisRun(clusterId), { present: {}, replaceable: [] });
    expect(() => replace(stored({ isServer: true }))).to.throw("never starts an empty cluster");
  });
});

describe("what is deleted in Proxmox", () => {
  /** By id. One that is hidden is in no list, as for a token without VM.Audit. */
  let vms: Record<string, { description?: string; protection?: number; isHidden?: boolean }>;
  let files: string[];
  let deleted: string[];
  let server: Server;
  let access: { endpoint: string; apiToken: string; insecure: boolean };

  /** Undefined stands for a 400. */
  function answer(method: string, { pathname, searchParams }: URL): unknown {
    const path = decodeURIComponent(pathname);
    if (method === "DELETE") return (deleted.push(path.replace(/.*\/(qemu|content)\//, "")), null);
    if (path.endsWith("/nextid")) return vms[searchParams.get("vmid")!] ? undefined : "100";
    if (path.endsWith("/content")) return files.map((volid) => ({ volid }));
    if (path.endsWith("/config")) return vms[path.split("/").at(-2)!];
    if (path.endsWith("/qemu")) return [];
    if (!path.endsWith("/resources")) return { status: "stopped" };
    const listed = Object.entries(vms).flatMap(([id, vm]) =>
      vm.isHidden ? [] : { type: "qemu", node: "a", vmid: Number(id) },
    );
    const storage = { type: "storage", node: "a", storage: "local", content: "snippets", status: "available" };
    return searchParams.has("type") ? listed : [...listed, storage, { type: "node", node: "a", status: "online" }];
  }

  before(async () => {
    const key = generatePrivateKey("ecdsa");
    const cert = createSelfSignedCertificate(identityForHost("localhost"), key).toString("pem");
    server = createServer({ key: key.toString("pkcs8"), cert }, ({ method, url }, response) => {
      const data = answer(method!, new URL(url!, "https://localhost"));
      response.writeHead(data === undefined ? 400 : 200).end(JSON.stringify({ data }));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    access = {
      endpoint: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
      apiToken: "a@pve!b=c",
      insecure: true,
    };
  });
  after(() => void server.close().closeAllConnections());

  const snippet = (owner: string, name: string) => `local:snippets/london-a-${owner}-${name}.yaml`;
  const notes = (id: number, more = "") => ({
    description: `kubestead:${clusterId}:pool-${id}:${id} machine m${id}${more}`,
  });
  const stack = (identities = {}) => {
    const claims = [100, 101, 102].map((vmId) => ({ key: `pool-${vmId}`, name: `pool-${vmId}`, vmId }));
    return { clusterId, access: { proxmox: access }, claims, identities };
  };
  beforeEach(() => {
    newCluster();
    vms = { 100: notes(100), 101: { description: "kubestead:0123abcd:pool-101:101" }, 500: notes(100) };
    files = [snippet(clusterId, "old"), snippet(clusterId, "new"), snippet("0123abcd", "old")];
    deleted = [];
  });

  it("by the teardown is the stack's own VMs and files, and no stranger's or copy", async () => {
    await teardown.delete!("", stack());
    expect(deleted).to.eql(["100", files[0], files[1]]);
  });

  it("by the teardown is nothing, while it cannot see a VM or must leave one", async () => {
    vms[102] = { ...notes(102), isHidden: true };
    expect(await outcome(teardown.delete!("", stack()))).to.include("VM 102 exists, but the API token cannot see it");
    vms = { 100: { ...notes(100), protection: 1 } };
    expect(await outcome(teardown.delete!("", stack()))).to.include("VM 100 is protected");
    expect(deleted).to.eql([]);
  });

  it("by a teardown that is only replaced is nothing", async () => {
    await teardown.check!(stack(), stack());
    await teardown.delete!("", stack());
    expect(deleted).to.eql([]);
  });

  it("by an edit of the teardown is only an outdated machine that was never set up", async () => {
    vms = { 100: notes(100), 101: notes(101, ", not set up yet"), 102: notes(102, ", not set up yet") };
    await teardown.update!("", stack(), stack({ "pool-100": "newer", "pool-101": "newer", "pool-102": "m102" }));
    expect(deleted).to.eql(["101"]);
  });

  it("by the sweeper is the stack's files that this run no longer wants, on hosts in service", async () => {
    const earlier = { access, clusterId, kept: [files[0]], spared: [] };
    await fileSweeper.delete!("", earlier);
    await fileSweeper.check!(earlier, { ...earlier, kept: [], spared: ["a"] });
    await fileSweeper.delete!("", earlier);
    expect(deleted).to.eql([]);
    await fileSweeper.check!(earlier, { ...earlier, kept: [files[1]] });
    await fileSweeper.delete!("", earlier);
    expect(deleted).to.eql([files[0]]);
  });
});
