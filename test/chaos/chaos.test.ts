// Seeded mishaps and edits on one cluster. CHAOS_SEED picks the seed, and CHAOS_STEPS how many there are.
import { expect } from "chai";
import fc from "fast-check";
import { Cluster } from "../addons/helm";
import { Kproximate } from "../addons/kproximate";
import { ASKS_FOR_REBOOT, offerUpdate, PRINT_UPDATE } from "../lab/updates";
import {
  API_ADDRESS,
  GENERAL_POOL,
  HOSTS,
  liveCluster,
  localVolume,
  server,
  SERVERS,
  worker,
} from "../life/live-cluster";
import { WITH_LOGINS } from "../service/shop";

const SEED = Number(process.env.CHAOS_SEED ?? 1);
const STEPS = Number(process.env.CHAOS_STEPS ?? 30);

/** It holds the volume, so its VM is never deleted by hand. An edit may try to remove it. */
const KEEPER = worker(1);

/** The first value of each is the one that the cluster begins with. */
const SOUND_VALUES: Record<string, unknown[]> = {
  "workers.general.count": [2, 3],
  "workers.general.memory": ["4G", "3G"],
  "workers.general.labels": [{}, { tier: "web" }, { tier: "db" }],
  "controlPlane.cores": [2, 3],
  "guest.files": [[], [{ path: "/etc/chaos", content: "a" }], [{ path: "/etc/chaos", content: "b" }]],
  "kubernetes.agentConfig": [{}, { "kubelet-arg": ["max-pods=77"] }],
  "kubernetes.serverConfig": [{}, { "kubelet-arg": ["max-pods=88"] }],
  manifests: [[], [{ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "greeting" } }]],
};
const FAILING_EDITS: [path: string, value: unknown][] = [
  ["workers.general.count", 1],
  ["workers.general.disk", "3200G"],
  ["guest.commands", ["false"]],
  ["kubernetes.agentConfig", { "kubelet-arg": ["no-such-flag=1"] }],
];

const KINDS = [
  "edit",
  "take-back",
  "killed up",
  "crashed node",
  "deleted VM",
  "patch",
  "rebuild",
  "host down",
  "dead host",
  "extra disk",
  "clone",
  "stale entry",
  "reverted file",
  "older state",
  "rotation",
] as const;

const COUNTERS = ["kubeconfig", "serverToken"] as const;

const draws = fc.sample(
  fc.noBias(
    fc.record({
      path: fc.constantFrom(...Object.keys(SOUND_VALUES)),
      failing: fc.constantFrom(...FAILING_EDITS),
      node: fc.constantFrom(server(0), server(1), server(2), worker(0), KEEPER),
      number: fc.nat(59),
    }),
  ),
  { seed: SEED, numRuns: STEPS },
);
const shuffled = fc.shuffledSubarray([...KINDS], { minLength: KINDS.length });
const kinds = fc.sample(fc.noBias(shuffled), { seed: SEED, numRuns: STEPS }).flat();

describe(`chaos, with seed ${SEED}`, () => {
  const settings = Object.fromEntries(Object.entries(SOUND_VALUES).map(([path, [first]]) => [path, first]));
  const cluster = liveCluster({
    proxmox: { ...WITH_LOGINS, hosts: HOSTS },
    settings: {
      "proxmox.hosts": HOSTS,
      "proxmox.endpoint": HOSTS,
      "workers.general": GENERAL_POOL,
      ...settings,
      "controlPlane.count": 3,
      "kubernetes.apiAddress": API_ADDRESS,
      "timeouts.connect": "20s",
      workerTemplate: undefined,
    },
  });
  /** VMs that run and do not answer. Only a person ends that. */
  const hung = new Set<string>();
  const exists = (name: string) => cluster.lab.proxmox.vms.some((vm) => vm.name === name);

  const rotations = { kubeconfig: 0, serverToken: 0 };

  /** No entry is ever taken out of the file. */
  const entries: string[] = [];
  const consent = async (edit: Record<string, unknown>) => {
    entries.push(...(await cluster.consentFor(edit)));
    cluster.edit({ discardVolumesOn: entries });
  };
  const past: { settings: typeof settings; state: string }[] = [];
  const remember = async () => void past.push({ settings: { ...settings }, state: await cluster.stack.state() });
  const scratchVolume = (node: string) => ({ ...localVolume(node), metadata: { name: "scratch" } });

  /** Whatever that run does, it must make no machine anew. */
  async function upWithSameMachines() {
    const { proxmox } = cluster.lab;
    const before = proxmox.vms.map(({ name }) => [name, proxmox.systemOf(name)] as const);
    await up();
    const renewed = before.filter(([name, system]) => exists(name) && proxmox.systemOf(name) !== system);
    expect(renewed.map(([name]) => name)).to.eql([]);
  }

  before(async () => {
    await remember();
    await cluster.apply(localVolume(KEEPER));
    await cluster.on(KEEPER, "mkdir /srv/photos && echo summer >/srv/photos/album");
  });

  function editSoundly(path: string, number: number) {
    const others = SOUND_VALUES[path].filter((value) => value !== settings[path]);
    cluster.edit({ [path]: (settings[path] = others[number % others.length]) });
  }

  async function switchOffHung() {
    for (const name of [...hung].filter(exists)) await cluster.lab.proxmox.powerOff(cluster.lab.proxmox.vm(name).id);
    hung.clear();
  }

  /** It succeeds with a whole cluster, unless a node hangs: then it must fail, and name that. */
  async function up() {
    const dead = [...hung].filter(exists);
    if (dead.length === 0) return cluster.up({}, { watched: [] }).then(remember);
    const text = await cluster.failingUp({});
    for (const name of dead) expect(text).to.match(new RegExp(`${name}.*: its VM runs`));
    await switchOffHung();
  }

  async function settle() {
    await switchOffHung();
    await up();
  }

  async function killedUp(lines: number) {
    const hasGotFar = (text: string) => (text.match(/ london-a-\S+: /g) ?? []).length > lines;
    await cluster.killedUp(({ text }) => hasGotFar(text), "", true);
  }

  /** The edit must not restart a server, which would wait for the one that is away. The next `up` takes the host back. */
  async function editWithout(host: string, number: number) {
    editSoundly(number % 2 ? "guest.files" : "kubernetes.agentConfig", number);
    await cluster.up({ "maintenance.hosts": [host] }, { watched: [] });
    await cluster.lab.proxmox.stopHost(host);
    await cluster.lab.proxmox.startHost(host);
    cluster.edit({ "maintenance.hosts": undefined });
  }

  /** Two servers at once are more than a cluster of three can lose. */
  async function makeRoomToLose(node: string) {
    const { vms } = cluster.lab.proxmox;
    const whole = SERVERS.every((_, n) => vms.some(({ name, guest }) => name === server(n) && guest));
    const isSettled = whole && (await cluster.stack.preview().orThrow()).changes.length === 0;
    if (exists(node) && cluster.lab.proxmox.vm(node).guest && (!node.includes("server") || isSettled)) return;
    await settle();
  }

  draws.forEach(({ path, failing, node, number }, index) => {
    const victim = ["deleted VM", "rebuild"].includes(kinds[index]) && node === KEEPER ? worker(0) : node;
    const host = HOSTS[number % HOSTS.length];
    const steps: Record<(typeof KINDS)[number], [string, () => Promise<unknown>]> = {
      edit: [path, () => (editSoundly(path, number), up())],
      "take-back": [
        failing[0],
        async () => {
          await settle();
          if (failing[1] === "3200G") cluster.lab.proxmox.faults.failNextTask("resize", { message: "out of space" });
          await cluster.failingUp({ [failing[0]]: failing[1] });
          cluster.edit({ [failing[0]]: settings[failing[0]] });
          await up();
        },
      ],
      "killed up": [
        `${path}, after ${number % 12} lines of progress`,
        async () => {
          editSoundly(path, number);
          await killedUp(number % 12);
        },
      ],
      "crashed node": [
        victim,
        async () => {
          await makeRoomToLose(victim);
          await cluster.lab.proxmox.crashGuest(cluster.lab.proxmox.vm(victim).id);
          hung.add(victim);
        },
      ],
      "deleted VM": [
        victim,
        async () => {
          await makeRoomToLose(victim);
          await cluster.lab.proxmox.deleteByHand(cluster.lab.proxmox.vm(victim).id);
        },
      ],
      patch: [
        `with a reboot of ${node}`,
        async () => {
          await settle();
          await cluster.on(node, offerUpdate(index + 1, ASKS_FOR_REBOOT));
          cluster.edit({ "maintenance.patch": `step ${index}` });
          await killedUp(number % 12);
          await up();
          expect(await cluster.on(node, `test ! -e /run/reboot-required && ${PRINT_UPDATE}`)).to.equal(`${index + 1}`);
        },
      ],
      rebuild: [
        victim,
        async () => {
          await settle();
          const before = cluster.lab.proxmox.systemOf(victim);
          cluster.edit({ [`maintenance.rebuild.${victim}`]: index + 1 });
          await killedUp(number % 12);
          await up();
          expect(cluster.lab.proxmox.systemOf(victim)).to.not.equal(before);
        },
      ],
      "host down": [host, () => settle().then(() => editWithout(host, number))],
      "dead host": [
        host,
        async () => {
          await settle();
          await cluster.lab.proxmox.stopHost(host);
          await editWithout(host, number);
        },
      ],
      "extra disk": [
        "on a pool that comes and goes",
        async () => {
          await switchOffHung();
          const pool = { address: "192.168.100.30", vmId: 9200, extraDisks: [{ size: "8G" }] };
          await cluster.up({ "workers.disks": pool }, { watched: [] });
          await consent({ "workers.disks": undefined });
          await killedUp(number % 4);
          await up();
          expect(exists("london-a-disks-0")).to.equal(false);
        },
      ],
      clone: [
        "of an autoscaler that comes and goes",
        async () => {
          await switchOffHung();
          await cluster.up({ "autoscaler.maxNodes": 1, "workerTemplate.vmId": 9500 }, { watched: [] });
          const { lab, outputs } = cluster;
          const values = await new Cluster(lab, outputs.kubeconfig).valuesOf("kproximate");
          const clone = await new Kproximate(lab, values).scaleUp();
          await lab.waitUntilReady(outputs.kubeconfig, clone);
          await cluster.apply(scratchVolume(clone));
          await consent({ autoscaler: undefined, workerTemplate: undefined });
          await up();
          expect(exists(clone)).to.equal(false);
          await cluster.kubectl("delete", "pv/scratch");
        },
      ],
      "stale entry": [
        KEEPER,
        async () => {
          await settle();
          await cluster.apply(scratchVolume(KEEPER));
          await consent({ "workers.general.count": 1 });
          await cluster.kubectl("delete", "pv/scratch");
          expect(await cluster.failingUp({})).to.include("which is not for this loss");
          cluster.edit({ "workers.general.count": settings["workers.general.count"] });
        },
      ],
      "reverted file": [
        "with every number of maintenance.rebuild out",
        async () => {
          await settle();
          cluster.edit({ ...Object.assign(settings, past[number % past.length].settings), maintenance: undefined });
          await upWithSameMachines();
        },
      ],
      rotation: [
        `${COUNTERS[number % COUNTERS.length]}, killed after ${number % 12} lines of progress`,
        async () => {
          await settle();
          cluster.edit({
            [`rotate.${COUNTERS[number % COUNTERS.length]}`]: ++rotations[COUNTERS[number % COUNTERS.length]],
          });
          await killedUp(number % 12);
          await upWithSameMachines();
        },
      ],
      "older state": [
        "from an earlier step",
        async () => {
          await settle();
          await cluster.stack.importState(past[number % (past.length - 1)].state);
          await upWithSameMachines();
        },
      ],
    };
    const [what, step] = steps[kinds[index]];
    it(`${index + 1}. ${kinds[index]}: ${what}`, step);
  });

  it("ends with one `up`, and a whole cluster that has its marker and its volume", async () => {
    await settle();
    expect(await cluster.etcdMembers()).to.eql(SERVERS);
    await cluster.kubectl("get", "persistentvolume", "photos");
    expect(await cluster.on(KEEPER, "cat /srv/photos/album")).to.equal("summer\n");
    expect((await cluster.stack.preview().orThrow()).changes).to.eql([]);
  });
});
