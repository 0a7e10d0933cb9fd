// The second promise: this checkout takes over a stack of the released commit, and its cluster notices nothing.
import { expect } from "chai";
import { changesIn, type ClusterOutputs } from "../lab/inspect";
import type { LiveCluster, Point } from "../life/live-cluster";

/** Each run of either list leaves a line. */
export const COUNTED_COMMANDS = { commands: ["echo before >>/root/runs"], afterJoin: ["echo after >>/root/runs"] };

/** What a restart, a command that ran again or a move of the API address would change on a machine. */
const GUEST_STATE = `
  cat /proc/sys/kernel/random/boot_id /root/runs
  systemctl show --property Id,InvocationID k3s k3s-agent kubelet containerd keepalived kubestead-routes
  pgrep --list-name '^(etcd|kube-apiserver|kube-controller|kube-scheduler)'
  ip -4 -brief address show eth0`;

const HOLDS_DATA = /:(VmLegacy|PrivateKey|RandomPassword|Token|Ledger)$/;
const RUNS_ONCE = /-(bootstrap|learn-host-key|leave|removal|playbook|manifests)$/;

async function observe(cluster: LiveCluster) {
  const { lab, stack } = cluster;
  const machines = lab.proxmox.vms.map(async ({ id, name, config, starts, guest }) => ({
    id,
    name,
    uuid: config.smbios1,
    starts,
    guest: guest && (await cluster.on(name, GUEST_STATE)),
  }));
  const nodes = Object.values(await cluster.nodes()).map(({ metadata }) => `${metadata.name} ${metadata.uid}`);
  const cordons = await cluster.kubectl("get", "events", "--field-selector=reason=NodeNotSchedulable", "-o=name");
  // The release goes on naming the host that a migrated VM has left.
  const { plan, nodes: listed, ...others } = await stack.outputs<ClusterOutputs & { plan: unknown }>();
  const outputs = { ...others, nodes: listed.map(({ host, ...node }) => node) };
  return { machines: await Promise.all(machines), nodes, cordons, outputs };
}

/**
 * One `up` by this checkout, with the settings as they are. Returns what the console showed.
 * Before it, one is killed at each of the points in `killedAt`.
 */
export async function takeOver(cluster: LiveCluster, killedAt: Point[] = []): Promise<string> {
  // A clone is Ready a moment before its own set-up ends.
  for (const { name, guest } of cluster.lab.proxmox.vms) if (guest) await cluster.on(name, "cloud-init status --wait");
  const before = await observe(cluster);
  cluster.stack.useCheckout();
  for (const point of killedAt) await cluster.killedUp(point);
  const preview = await cluster.stack.preview().orThrow();
  const result = await cluster.up();

  for (const run of [preview, result]) {
    const harmful = run.changes.filter(
      ({ op, type, name }) => /replace|delete/.test(op) && (HOLDS_DATA.test(type) || RUNS_ONCE.test(name)),
    );
    expect(changesIn(run, ":VmLegacy")).to.eql([]);
    expect(harmful.map(({ op, name }) => `${op} ${name}`)).to.eql([]);
  }
  expect(result.text).to.not.match(/: (draining|starting k3s|starting containerd|running guest)/);
  expect(await observe(cluster)).to.eql(before);
  expect(changesIn(await cluster.stack.preview().orThrow()), "the next preview").to.eql([]);
  return result.text;
}

export async function expectDestroyed({ lab, stack }: LiveCluster) {
  stack.set("controlPlane.protect", false);
  await stack.destroy("--run-program").orThrow();
  await Promise.all(lab.proxmox.tasks.map(({ done }) => done));
  expect(lab.proxmox.vms.map(({ name }) => name)).to.eql([]);
  expect(lab.proxmox.files().map(({ id }) => id)).to.eql([]);
}
