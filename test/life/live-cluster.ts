import { expect } from "chai";
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  type Lab,
  type ProxmoxOptions,
  releasedProject,
  type Result,
  run,
  scratchDirectory,
  type Step,
  type Stack,
  startLab,
  waitFor,
} from "../lab";
import { type ClusterOutputs, inGuest, isReady, type KubeNode } from "../lab/inspect";
import { credentialsOf, mostDownAtOnce } from "./api-watch";
import { type Flavour, k3s } from "./distributions";

export const SERVERS = ["192.168.100.10", "192.168.100.11", "192.168.100.12"];
export const HOSTS = ["london-a", "london-b", "london-c"];
export const API_ADDRESS = "192.168.100.9";
export const GENERAL_POOL = { address: "192.168.100.20", vmId: 9100 };

export const server = (ordinal: number) => `london-a-server-${ordinal}`;
export const worker = (ordinal: number) => `london-a-general-${ordinal}`;

/** A stack of workers for a cluster that is not its own. */
export const ANNEX = {
  controlPlane: undefined,
  "workers.extra": { address: "192.168.100.30", vmId: 9200, labels: { from: "annex" } },
  "workerTemplate.vmId": 9201,
};

export type Point = (progress: { text: string; changes: Step[] }) => boolean;

export const begun =
  (name: string): Point =>
  ({ changes }) =>
    changes.some((step) => step.name === `cluster-${name}`);

export const says =
  (line: string): Point =>
  ({ text }) =>
    text.includes(line);

interface Story {
  flavour?: Flavour;
  proxmox?: ProxmoxOptions;
  /** A stack file in place of london-a's. */
  file?: string;
  settings?: Record<string, unknown>;
  env?: NodeJS.ProcessEnv;
  /** False leaves the first `up` to the tests. */
  deployed?: boolean;
  /** Has the release of this state format run the stack, until `stack.useCheckout()`. */
  released?: 1 | 2 | 3;
  /** True when no test builds on the one before. */
  independent?: boolean;
}

/** One cluster for a describe block, whose tests are the events of its life, in order. A failed one ends the story. */
export function liveCluster({
  flavour = k3s,
  proxmox,
  file,
  settings,
  env,
  deployed = true,
  released,
  independent = false,
}: Story): LiveCluster {
  const cluster = new LiveCluster(flavour);
  let broken = false;
  before(async () => {
    cluster.lab = await startLab(proxmox);
    cluster.lab.proxmox.faults.keepsIdleConnections = released !== undefined;
    cluster.stack = await cluster.lab.stack({
      project: released && releasedProject(released),
      file,
      env,
      settings: { ...flavour.settings(cluster.lab), ...settings },
    });
    if (!deployed) return;
    await cluster.stack.up("--skip-preview").orThrow();
    await cluster.witness();
  });
  beforeEach(() => expect(broken, "an earlier event failed").to.equal(false));
  afterEach(function () {
    broken ||= !independent && this.currentTest?.state === "failed";
  });
  after(() => cluster.lab?.stop());
  return cluster;
}

export class LiveCluster {
  lab!: Lab;
  stack!: Stack;
  outputs!: ClusterOutputs;
  private readonly marker = randomUUID();
  private ca = "";
  private awayHosts: string[] = [];

  constructor(private readonly flavour: Flavour) {}

  /** Writes the marker and records the CA, by which the cluster is known again after each event. */
  async witness() {
    this.outputs = await this.stack.outputs<ClusterOutputs>();
    this.ca = credentialsOf(this.outputs.kubeconfig).ca;
    await this.kubectl("create", "configmap", "marker", `--from-literal=value=${this.marker}`);
  }

  edit(settings: Record<string, unknown>) {
    for (const [path, value] of Object.entries(settings)) this.stack.set(path, value);
    if ("maintenance.hosts" in settings) this.awayHosts = (settings["maintenance.hosts"] ?? []) as string[];
  }

  /** One `up` that must succeed, leave the same cluster whole, and never have two of the `watched` servers down. */
  async up(settings: Record<string, unknown> = {}, { flags = ["--skip-preview"], watched = this.servers() } = {}) {
    this.edit(settings);
    const running = this.stack.up(...flags);
    const mostDown = await mostDownAtOnce(this.outputs.kubeconfig, watched, running);
    const result = await running.orThrow();
    expect(mostDown, "servers down at once").to.be.at.most(1);
    await this.expectWhole();
    return result;
  }

  /** Makes an edit that must fail, and returns the console's text. The caller takes the edit back. */
  async failingUp(settings: Record<string, unknown>, flags = ["--skip-preview"]): Promise<string> {
    this.edit(settings);
    const { code, text } = await this.stack.up(...flags);
    expect(code, text).to.not.equal(0);
    return text;
  }

  /** Makes an edit that a preview must refuse, and returns the entries with which the refusal says to consent. */
  async consentFor(settings: Record<string, unknown> = {}): Promise<string[]> {
    this.edit(settings);
    const { code, text } = await this.stack.preview();
    const entries = consentIn(text);
    expect(code !== 0 && entries.length > 0, text).to.equal(true);
    return entries;
  }

  /** Kills an `up` at this point, and lifts its lock. */
  async killedUp(point: Point, where = "", mayEndFirst = false) {
    const { code, text } = await this.stack.up("--skip-preview").killWhen(point);
    if (mayEndFirst && code !== null) return;
    expect(code, `killed ${where}:\n${text}`).to.equal(null);
    await Promise.all(this.lab.proxmox.tasks.map(({ done }) => done));
    // As docs/recovery.md says: the file backend can leave an empty side file, which it then cannot read.
    await run("find", [this.stack.env.PULUMI_HOME!, "-name", "*.attrs", "-empty", "-delete"]);
    await this.stack.pulumi("cancel", "--yes").orThrow();
  }

  async expectWhole() {
    this.outputs = await this.stack.outputs<ClusterOutputs>();
    expect(credentialsOf(this.outputs.kubeconfig).ca).to.equal(this.ca);
    expect(await this.kubectl("get", "configmap", "marker", "-o", "jsonpath={.data.value}")).to.equal(this.marker);
    const nodes = await this.nodes();
    for (const { name } of this.outputs.nodes.filter(({ host }) => !this.awayHosts.includes(host))) {
      expect(nodes[name] && isReady(nodes[name]), `${name} is Ready`).to.equal(true);
      expect(nodes[name].spec.unschedulable, `${name} is cordoned`).to.equal(undefined);
    }
  }

  servers() {
    return this.outputs.nodes.filter(({ role }) => role === "server").map(({ address }) => address);
  }

  /** The floating address may be on the move, so a failure is tried again for a while. */
  async kubectl(...args: string[]): Promise<string> {
    for (let attempt = 1; ; attempt++) {
      const { code, stdout, stderr } = await this.lab.kubectl(
        this.outputs.kubeconfig,
        "--request-timeout=15s",
        ...args,
      );
      if (code === 0) return stdout;
      if (attempt === 6) throw new Error(`kubectl ${args.join(" ")}: ${stderr}`);
      await new Promise((resolve) => setTimeout(resolve, 3000));
    }
  }

  async apply(...items: object[]) {
    const file = join(scratchDirectory("objects"), "list.json");
    writeFileSync(file, JSON.stringify({ apiVersion: "v1", kind: "List", items }));
    await this.kubectl("apply", "--validate=false", "-f", file);
  }

  async nodes(): Promise<Record<string, KubeNode>> {
    const { items } = JSON.parse(await this.kubectl("get", "nodes", "-o", "json")) as { items: KubeNode[] };
    return Object.fromEntries(items.map((node) => [node.metadata.name, node]));
  }

  async cloneJoins(name: string) {
    await this.lab.proxmox.cloneByHand(9001, name, { full: 1 });
    const joined = async () =>
      Object.values(await this.nodes()).some((node) => node.metadata.name === name && isReady(node));
    await waitFor(`${name} to be Ready`, joined, { timeoutMs: 300_000, intervalMs: 2000 });
  }

  /** Switches a node off and on, and waits for a Ready report from this boot. */
  async powerCut(name: string) {
    const { id } = this.lab.proxmox.vm(name);
    await this.lab.proxmox.powerOff(id);
    await this.lab.proxmox.start(id);
    const isBack = async () => {
      const bootId = await this.on(name, "cat /proc/sys/kernel/random/boot_id");
      const node = (await this.nodes())[name];
      return isReady(node) && node.status.nodeInfo.bootID === bootId.trim();
    };
    await waitFor(`${name} to come back`, () => isBack().catch(() => false), { timeoutMs: 180_000, intervalMs: 1000 });
  }

  /** By node. */
  async bootIds(): Promise<Record<string, string>> {
    return Object.fromEntries(
      Object.entries(await this.nodes()).map(([name, it]) => [name, it.status.nodeInfo.bootID]),
    );
  }

  /** Runs a command as root on a machine's console. */
  on(name: string, command: string): Promise<string> {
    return inGuest(this.lab.proxmox.vm(name), command);
  }

  async etcdMembers(asked = server(0)): Promise<string[]> {
    const { members } = JSON.parse(await this.on(asked, this.flavour.listMembers)) as {
      members: { peerURLs: string[] }[];
    };
    return members.map(({ peerURLs }) => new URL(peerURLs[0]).hostname).sort();
  }
}

/** A volume that only `node` can reach. */
export function localVolume(node: string, ...moreExpressions: object[]) {
  const term = {
    matchExpressions: [{ key: "kubernetes.io/hostname", operator: "In", values: [node] }, ...moreExpressions],
  };
  return {
    apiVersion: "v1",
    kind: "PersistentVolume",
    metadata: { name: "photos" },
    spec: {
      capacity: { storage: "1Gi" },
      accessModes: ["ReadWriteOnce"],
      local: { path: "/srv/photos" },
      nodeAffinity: { required: { nodeSelectorTerms: [term] } },
    },
  };
}

export function consentIn(text: string): string[] {
  const lists = [...text.matchAll(/add (\S+@\w{6}(?:, \S+@\w{6})*) to discard/g)];
  return [...new Set(lists.flatMap(([, list]) => list.split(", ")))];
}

/** The lines of the plan, from the last summary that a command printed. */
export function planIn({ text }: Result): string[] {
  const summary = text.slice(text.lastIndexOf("Diagnostics:")).split(/^(?:Outputs|Resources):/m)[0];
  const actions =
    "create|start|update in place|drain and [\\w ]+|migrate|detach|rebuild|replace|remove|reinstall|restart|rotate|restore|copy|delete from the cluster|left as it is";
  return text.includes("Diagnostics:") ? (summary.match(new RegExp(`(?<=^ +)(${actions})[:,].*`, "gm")) ?? []) : [];
}

/** Asserts that the console showed each of these for the first time in this order. */
export function expectInTurn({ text }: Result, lines: string[]) {
  const shown = text.slice(text.indexOf("Updating ("));
  expect(
    lines.filter((line) => shown.includes(line)).sort((one, other) => shown.indexOf(one) - shown.indexOf(other)),
  ).to.eql(lines);
}

/** What the console shows as each of these nodes goes out of service and comes back. */
export const rolls = (...names: string[]) =>
  names.flatMap((name) => [`${name}: draining`, `${name}: returning to service`]);

/** A pod on `node`, under a budget that allows no eviction. */
export function guardedPod(node: string) {
  const labels = { app: "guarded" };
  const spec = {
    nodeName: node,
    automountServiceAccountToken: false,
    containers: [{ name: "web", image: "lab/web:1" }],
  };
  return [
    { apiVersion: "v1", kind: "Pod", metadata: { name: "guarded", labels }, spec },
    {
      apiVersion: "policy/v1",
      kind: "PodDisruptionBudget",
      metadata: { name: "guarded" },
      spec: { minAvailable: 1, selector: { matchLabels: labels } },
    },
  ];
}

export function podsOn(nodeName: string, count: number) {
  const spec = { nodeName, automountServiceAccountToken: false, containers: [{ name: "web", image: "lab/web:1" }] };
  return Array.from({ length: count }, (_, n) => ({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: `web-${n}` },
    spec,
  }));
}
