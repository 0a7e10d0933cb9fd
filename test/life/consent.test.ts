import { expect } from "chai";
import { GENERAL_POOL, liveCluster, localVolume, planIn, worker } from "./live-cluster";

const POOL = "**WorkerPool::cluster-general";
const VM = "**VmLegacy::cluster-general-1";
const HOLDS = `${worker(1)} cannot go: it holds the local volumes photos`;
const NOT_REPLACED = `${worker(1)} is not replaced`;
const NOT_DELETED = "is not deleted, since this run has not checked its local volumes";

for (const preflight of [true, false]) {
  describe(`a worker with a local volume, with the preflight ${preflight ? "on" : "off"}`, () => {
    const cluster = liveCluster({
      settings: {
        "workers.general": { ...GENERAL_POOL, count: 3 },
        "proxmox.preflight": preflight,
        "controlPlane.protect": false,
        workerTemplate: undefined,
      },
    });
    before(() => cluster.apply(localVolume(worker(1), { key: "kubernetes.io/os", operator: "In", values: ["linux"] })));
    const machines = () => cluster.lab.proxmox.vms.map(({ id, config, starts }) => [id, config.smbios1, starts]);

    const ROUTES: [count: number, flags: string[], refusal: string, isAtPreview: boolean][] = [
      [1, [], HOLDS, true],
      [1, ["--continue-on-error"], HOLDS, true],
      [1, ["--target", POOL, "--target-dependents"], HOLDS, true],
      [3, ["--replace", VM], NOT_REPLACED, true],
      [3, ["--replace", VM, "--continue-on-error"], NOT_REPLACED, true],
      [3, ["--target-replace", VM], NOT_DELETED, false],
      [3, ["--target-replace", VM, "--target-dependents"], NOT_DELETED, false],
      [1, ["--exclude", "**::cluster-rollout"], NOT_DELETED, false],
    ];
    for (const [count, flags, refusal, isAtPreview] of preflight ? ROUTES : ROUTES.slice(0, 1)) {
      it(`outlasts \`up ${flags.join(" ")}\` with ${count} of 3 workers, and nobody is drained`, async () => {
        const before = machines();
        const text = await cluster.failingUp({ "workers.general.count": count }, flags);
        expect(text).to.include(refusal);
        if (isAtPreview) expect(text).to.not.include("Updating (");
        expect(await cluster.failingUp({}, [...flags, "--skip-preview"])).to.not.include(": draining");
        await cluster.up({ "workers.general.count": 3 });
        expect(machines()).to.eql(before);
      });
    }
    if (!preflight) return;

    it("outlasts a destroy of itself alone, and a replacement of the teardown", async () => {
      const before = machines();
      const { code, text } = await cluster.stack.destroy("--skip-preview", "--target", VM, "--target-dependents");
      expect(code).to.not.equal(0);
      expect(text).to.include(NOT_DELETED);
      await cluster.up({}, { flags: ["--skip-preview", "--replace", "**::cluster-teardown"] });
      expect(machines()).to.eql(before);
    });

    it("is refused at the deletion itself, for a volume that came during the drain", async () => {
      const late = { ...localVolume(worker(2)), metadata: { name: "late" } };
      const stubborn = { name: "stubborn", finalizers: ["example.com/wait"] };
      const spec = {
        nodeName: worker(2),
        automountServiceAccountToken: false,
        containers: [{ name: "web", image: "lab/web:1" }],
      };
      await cluster.apply({ apiVersion: "v1", kind: "Pod", metadata: stubborn, spec });
      const failure = cluster.failingUp({ "workers.general.count": 2 });
      await cluster.kubectl("wait", `node/${worker(2)}`, "--for=jsonpath={.spec.unschedulable}=true", "--timeout=90s");
      await cluster.apply(late);
      await cluster.kubectl("patch", "pod", "stubborn", "--type=merge", "-p", '{"metadata":{"finalizers":null}}');
      expect(await failure).to.include(`${worker(2)} cannot go: it holds the local volumes late`);
      await cluster.expectWhole();
    });

    it("goes with consent", async () => {
      const discardVolumesOn = await cluster.consentFor({ "workers.general.count": 1 });
      expect(await cluster.failingUp({ discardVolumesOn: [worker(1), worker(2)] })).to.include(HOLDS);
      expect(planIn(await cluster.up({ discardVolumesOn })).join())
        .to.match(/photos/)
        .and.match(/late/);
      expect(cluster.lab.proxmox.vms.map(({ id }) => id)).to.eql([9000, 9100]);
    });

    it("needs none in a destroy that is aimed at its whole cluster", async () => {
      await cluster.apply({ ...localVolume(worker(0)), metadata: { name: "last" } });
      await cluster.stack.destroy("--target", "**:Cluster::cluster", "--target-dependents").orThrow();
      expect(cluster.lab.proxmox.vms).to.eql([]);
    });
  });
}

describe("manifests that hold a bound claim", () => {
  const object = (kind: string, name: string, more: object = {}) => ({
    apiVersion: "v1",
    kind,
    metadata: { name },
    ...more,
  });
  const volume = { ...localVolume(worker(0)), metadata: { name: "album" } };
  const claim = (name: string, spec: object) => ({
    ...object("PersistentVolumeClaim", name),
    metadata: { name, namespace: "holiday-photos" },
    spec: {
      accessModes: ["ReadWriteOnce"],
      resources: { requests: { storage: "1Gi" } },
      storageClassName: "",
      ...spec,
    },
  });
  const greeting = object("ConfigMap", "greeting");
  const manifests = [greeting, object("Namespace", "holiday-photos"), volume];
  const cluster = liveCluster({ settings: { "workers.general": GENERAL_POOL, workerTemplate: undefined, manifests } });
  const left = () => cluster.kubectl("get", "persistentvolumes,persistentvolumeclaims", "-A", "-o=name");

  before(async () => {
    await cluster.apply(claim("raw", { volumeName: "album" }), claim("spare", { volumeName: "none" }));
    await cluster.kubectl(
      "wait",
      "-n=holiday-photos",
      "pvc/raw",
      "--for=jsonpath={.status.phase}=Bound",
      "--timeout=60s",
    );
  });

  it("lose nothing to an edit that drops them, with a preview or without, or past the plan", async () => {
    const before = await left();
    const refusal = /add PersistentVolumeClaim\/holiday-photos\/raw@\w+, PersistentVolume\/album@\w+ to discardObjects/;
    expect(await cluster.failingUp({ manifests: [greeting] }, []))
      .to.match(refusal)
      .and.not.include("Updating (");
    const past = await cluster.failingUp({}, ["--skip-preview", "--target", "**::cluster-manifests"]);
    expect(past).to.include("this run has not checked what the edit would delete");
    expect(await cluster.failingUp({ manifests: undefined })).to.match(refusal);
    await cluster.up({ manifests });
    expect(await left()).to.equal(before);
  });

  it("lose nothing when the whole controlPlane section is dropped", async () => {
    const join = { endpoint: "192.168.100.99", token: "another" };
    const text = await cluster.failingUp({ controlPlane: undefined, manifests: undefined, "kubernetes.join": join });
    expect(text).to.include("that deletes servers; put controlPlane back");
    await cluster.up({
      controlPlane: { address: "192.168.100.10", vmId: 9000 },
      manifests,
      "kubernetes.join": undefined,
    });
  });

  it("go with consent, and the plan names all of it", async () => {
    const discardObjects = await cluster.consentFor({ manifests: [greeting] });
    expect(planIn(await cluster.up({ manifests: [greeting], discardObjects }))).to.eql([
      "delete from the cluster: Namespace holiday-photos, with 2 volume claims (raw, spare)",
      "delete from the cluster: PersistentVolume album",
    ]);
    expect(await left()).to.equal("");
  });

  it("need none in a destroy, although every node is dead", async () => {
    await cluster.apply(localVolume(worker(0)));
    await cluster.up({ "controlPlane.protect": false });
    for (const { id } of cluster.lab.proxmox.vms) await cluster.lab.proxmox.crashGuest(id);
    await cluster.stack.destroy().orThrow();
    expect(cluster.lab.proxmox.vms).to.eql([]);
  });
});
