import { expect } from "chai";
import { callApi } from "../../components/hypervisor/proxmox/api/client";
import { LOGIN_PRIVILEGES, ROLE_PRIVILEGES } from "../../components/hypervisor/proxmox/needs";
import { type Lab, type Stack, startLab } from "../lab";
import { leaksIn, ProcessWatch } from "../lab/leaks";
import { localVolume } from "../life/live-cluster";
import { Cluster } from "./helm";
import { Kproximate } from "./kproximate";

const AUTOSCALER = { maxNodes: 3 };

interface Scaled {
  stack: Stack;
  cluster: Cluster;
  scaler: Kproximate;
  text: string;
}

async function upWithChart(lab: Lab, stack: Stack): Promise<Scaled> {
  const { text } = await stack.up("--skip-preview").orThrow();
  const cluster = new Cluster(lab, (await stack.outputs<any>()).kubeconfig);
  return { stack, cluster, scaler: new Kproximate(lab, await cluster.valuesOf("kproximate")), text };
}

describe("the autoscaler, on two hosts with directory storage", () => {
  let lab: Lab;
  let ours: Scaled;
  let nodes: string[];
  const names = () => lab.proxmox.vms.map(({ name }) => name);
  const templateIds = () => lab.proxmox.vms.filter(({ template }) => template).map(({ id }) => id);
  const identities = () =>
    [...lab.proxmox.access.users.keys(), ...lab.proxmox.access.roles.keys()].filter((id) => /^kprox/.test(id));

  before(async () => {
    const privileges = [...ROLE_PRIVILEGES, ...LOGIN_PRIVILEGES];
    lab = await startLab({ hosts: ["london-a", "london-b"], directoryStorage: true, privileges });
  });
  after(() => lab?.stop());

  it("gives every host a template and a snippet, and leaks no secret", async () => {
    const settings = { "proxmox.hosts": ["london-a", "london-b"], "proxmox.diskDatastore": "disks" };
    const stack = await lab.stack({ settings });
    stack.set("autoscaler", AUTOSCALER);
    const processes = new ProcessWatch();
    ours = await upWithChart(lab, stack);
    const { cluster } = ours;

    const copies = lab.proxmox.vms.filter(({ name }) => name === ours.scaler.config.kpNodeTemplateName);
    expect(copies.map(({ id, host }) => `${id} ${host}`)).to.eql(["9001 london-a", "10001 london-b"]);
    const snippets = lab.proxmox.files().filter(({ id, content }) => /-worker-/.test(id) && content.includes("K10"));
    expect(snippets.map(({ host }) => host)).to.eql(["london-a", "london-b"]);

    const { kproximate, rabbitmq } = await cluster.valuesOf("kproximate");
    const secrets = { token: kproximate.secrets.pmToken, queue: rabbitmq.auth.password };
    const chart = JSON.stringify(await cluster.get("kube-system", "helmchart/kproximate"));
    expect(leaksIn([ours.text, await stack.state(), processes.stop(), chart].join(), secrets)).to.eql([]);
  });

  it("scales up by two with the token that it was given, and down again", async () => {
    nodes = [await ours.scaler.scaleUp(), await ours.scaler.scaleUp()];
    expect(nodes.map((name) => lab.proxmox.vm(name).host)).to.eql(["london-a", "london-b"]);
    for (const name of nodes) await lab.waitUntilReady(ours.cluster.kubeconfig, name);

    const gone = nodes.pop()!;
    await ours.scaler.scaleDown(ours.cluster, gone);
    expect(names()).not.to.include(gone);
    const refusal = await callApi(ours.scaler.access, "POST", "/access/users", { userid: "x@pve" }).catch(
      (error) => error,
    );
    expect(refusal).to.have.property("status", 403);
  });

  it("has the host's CA and a pinned image, and its token reaches no stranger's VM", async () => {
    const { cluster, scaler, stack } = ours;
    expect(scaler.config).to.include({ pmUrl: "https://192.168.100.2:8006/api2/json", pmAllowInsecure: false });
    const pods = await cluster.kubectl(
      "get",
      "pods",
      "-n=kproximate",
      "-o=jsonpath={..spec.initContainers..image} {..mountPath}",
    );
    expect(pods).to.match(/^curlimages\/curl:8.16.0 curlimages\/curl:8.16.0 .*\/etc\/ssl\/certs/);

    await lab.proxmox.addStranger(100);
    await stack.up("--skip-preview").orThrow();
    const refusal = await callApi(scaler.access, "DELETE", "/nodes/london-a/qemu/100").catch((error) => error);
    expect(refusal).to.have.property("status", 403);
    await lab.proxmox.deleteByHand(100);
  });

  it("keeps local-path claims off its nodes", async () => {
    const provisioner = "rancher.io/local-path";
    await ours.cluster.apply({
      apiVersion: "storage.k8s.io/v1",
      kind: "StorageClass",
      metadata: { name: "local-path" },
      provisioner,
    });
    await ours.stack.up("--skip-preview").orThrow();
    expect((await ours.cluster.get("default", "storageclass/local-path")).allowedTopologies).to.eql([
      { matchLabelExpressions: [{ key: "kubernetes.io/hostname", values: ["london-a-server-0"] }] },
    ]);
  });

  it("is neither removed nor given a new template while a node of its own holds a volume", async () => {
    const { cluster, stack } = ours;
    const former = lab.proxmox.vm(9001).name;
    await cluster.apply(localVolume(nodes[0]));
    for (const [path, value, fate] of [
      ["autoscaler.revision", 1, "be replaced"],
      ["autoscaler", undefined, "go"],
    ] as const) {
      stack.set(path, value);
      const { code, text } = await stack.up("--skip-preview");
      expect(code, text).to.not.equal(0);
      expect(text).to.include(`${nodes[0]} cannot ${fate}: it holds the local volumes photos`);
      expect(names()).to.include.members([former, nodes[0]]);
    }
    stack.set("autoscaler", AUTOSCALER);
    await cluster.kubectl("delete", "pv/photos");
    await stack.up("--skip-preview").orThrow();
  });

  it("changes nothing at the next up, even after a refresh", async () => {
    const { changes } = await ours.stack.up("--skip-preview", "--refresh").orThrow();
    expect(changes.map(({ op, name, diffs }) => `${op} ${name} ${diffs}`)).to.eql([]);
  });

  it("renames the template in place for a snippet edit", async () => {
    const former = ours.scaler.config.kpNodeTemplateName;
    const template = lab.proxmox.vm(9001);
    ours.stack.set("workerTemplate.labels", { tier: "burst" });
    ours = await upWithChart(lab, ours.stack);
    expect(ours.text).to.include(`replace: ${nodes[0]} (by the autoscaler, since its template changes)`);
    expect(lab.proxmox.vm(9001)).to.equal(template);
    expect(template.name).to.equal(ours.scaler.config.kpNodeTemplateName).and.not.equal(former);
  });

  it("has its nodes replaced for a patch, and not when that setting is removed", async () => {
    const former = ours.scaler.config.kpNodeTemplateName;
    ours.stack.set("maintenance.patch", "2027-01");
    ours = await upWithChart(lab, ours.stack);
    const patched = ours.scaler.config.kpNodeTemplateName;
    expect(lab.proxmox.vm(9001).name).to.equal(patched).and.not.equal(former);

    ours.stack.set("maintenance", undefined);
    await ours.stack.up("--skip-preview").orThrow();
    expect(lab.proxmox.vm(9001).name).to.equal(patched);
  });

  it("asks for a new id for a disk edit, and keeps the old template until its clones are gone", async () => {
    ours.stack.set("workerTemplate.disk", 40);
    const refused = await ours.stack.preview();
    expect(refused.code).not.to.equal(0);
    expect(refused.text).to.include("workerTemplate.vmId is 9001").and.include(nodes[0]);

    ours.stack.set("workerTemplate.vmId", 9100);
    ours = await upWithChart(lab, ours.stack);
    const successor = await ours.scaler.scaleUp();
    expect(templateIds()).to.eql([9001, 9100, 10100]);

    await lab.waitUntilReady(ours.cluster.kubeconfig, successor);
    await ours.scaler.scaleDown(ours.cluster, nodes[0]!);
    nodes = [successor];
  });

  it("has its nodes replaced for a new client CA, which names a clone made by hand", async () => {
    const byHand = await lab.proxmox.cloneByHand(9100, "by-hand", { full: 1 });
    await lab.waitUntilReady(ours.cluster.kubeconfig, "by-hand");
    const earlier = { kubeconfig: ours.cluster.kubeconfig, template: ours.scaler.config.kpNodeTemplateName };
    ours.stack.set("rotate", { kubeconfig: 1, addonTokens: 1 });
    const { access } = ours.scaler;
    ours = await upWithChart(lab, ours.stack);
    expect(ours.text)
      .to.include(`replace: ${nodes[0]} (by the autoscaler, since its template changes)`)
      .and.match(/Clones made by hand keep .*: by-hand/);
    expect(ours.scaler.config.kpNodeTemplateName).to.not.equal(earlier.template);
    expect((await lab.kubectl(earlier.kubeconfig, "get", "--raw=/api")).stderr).to.include("must be logged in");
    expect(await callApi(access, "GET", "/version").catch((error) => error)).to.have.property("status", 401);

    await ours.scaler.scaleDown(ours.cluster, nodes[0]);
    nodes = [await ours.scaler.scaleUp()];
    await lab.waitUntilReady(ours.cluster.kubeconfig, nodes[0]);
    await lab.proxmox.deleteByHand(byHand.id);
    await ours.cluster.kubectl("delete", "node", "by-hand");
  });

  it("takes its chart, nodes, user and spent template along when the setting goes", async () => {
    ours.stack.set("autoscaler", undefined);
    await ours.stack.up("--skip-preview").orThrow();
    expect(names()).to.eql(["london-a-server-0", "london-a-worker-template"]);
    expect(await ours.cluster.kubectl("get", "nodes", "-o", "name")).to.equal("node/london-a-server-0\n");
    expect(
      await ours.cluster.kubectl("get", "helmcharts,secrets,configmaps,namespaces", "-A", "-o", "name"),
    ).not.to.match(/kproximate|autoscaler/);
    expect(identities()).to.eql([]);
    expect(await ours.cluster.get("default", "storageclass/local-path")).to.not.have.property("allowedTopologies");
  });
});

describe("two clusters on one Proxmox 8 host, whose names share a prefix", () => {
  let lab: Lab;
  let lon: Scaled;
  let other: Scaled;
  let givenToken: string;
  const names = () => lab.proxmox.vms.map(({ name }) => name);

  before(async () => {
    lab = await startLab({ version: "8.4", privileges: [...ROLE_PRIVILEGES, ...LOGIN_PRIVILEGES] });
    const bringUp = async (name: string, offset: number, apiToken?: string) => {
      const settings = {
        controlPlane: { address: `192.168.100.${10 + offset}`, vmId: 9000 + 100 * offset, protect: false },
        "workerTemplate.vmId": 9001 + 100 * offset,
      };
      const stack = await lab.stack({ name, settings });
      stack.set("autoscaler", AUTOSCALER);
      if (apiToken) stack.setSecret("autoscaler.apiToken", apiToken);
      return upWithChart(lab, stack);
    };
    const { value } = (await lab.proxmox.pvesh("POST", "/access/users/kubestead@pve/token/scaler", {
      privsep: 0,
    })) as any;
    givenToken = `kubestead@pve!scaler=${value}`;
    [lon, other] = await Promise.all([bringUp("lon", 0, givenToken), bringUp("lon-2", 1)]);
  });
  after(() => lab?.stop());

  it("destroys a dead one with a rotated token while its autoscaler goes on cloning, and touches nothing else", async () => {
    const { proxmox } = lab;
    expect(lon.scaler.access.apiToken).to.equal(givenToken);
    await lon.scaler.scaleUp();
    await other.scaler.scaleUp({ start: false });
    await proxmox.pvesh("POST", "/nodes/london-a/qemu/9001/clone", { newid: 500, name: "lon-by-hand" });
    const namesake = `${lon.scaler.config.kpNodeNamePrefix}-00000000-0000-0000-0000-000000000000`;
    await proxmox.addStranger(501, { config: { name: namesake } });
    const bystanders = proxmox.vms.filter(({ id }) => id < 9000 || id >= 9100).map(({ name }) => name);

    await proxmox.crashGuest(9000);
    lon.stack.setSecret("proxmox.apiToken", await proxmox.rotateToken());
    // The given token stays valid, so only the template's retirement can stop this.
    let destroying = true;
    const cloning = (async () => {
      while (destroying)
        await lon.scaler.scaleUp({ start: false }).catch(() => new Promise((wake) => setTimeout(wake, 300)));
    })();
    const { text } = await lon.stack
      .destroy("--run-program", "--skip-preview")
      .orThrow()
      .finally(() => (destroying = false));
    await cloning;

    expect(names()).to.eql(bystanders);
    expect(text).to.match(/left behind[^\n]*: lon-by-hand \(500\)\s*$/m);
  });

  it("destroys the other, with the user and role that it made", async () => {
    other.stack.setSecret("proxmox.apiToken", lab.proxmox.apiToken);
    await other.stack.destroy("--run-program", "--skip-preview").orThrow();
    expect(lab.proxmox.vms.map(({ id }) => id)).to.eql([500, 501]);
    const { users, roles, acl } = lab.proxmox.access;
    expect(JSON.stringify([...users.keys(), ...roles.keys(), acl])).not.to.include("kproximate");
    expect(lab.proxmox.files()).to.eql([]);
  });
});

describe("the autoscaler's preflight", () => {
  let lab: Lab;
  before(async () => void (lab = await startLab({ hosts: ["london-a", "london-b"] })));
  after(() => lab?.stop());

  it("names missing privileges and an unlisted host at once", async () => {
    const { code, text } = await (await lab.stack({ settings: { autoscaler: { maxNodes: 2 } } })).preview();
    expect(code).not.to.equal(0);
    for (const part of [...LOGIN_PRIVILEGES, "would fail on london-b"]) expect(text).to.include(part);
  });
});
