import { expect } from "chai";
import { planAddons } from "../../../components/plan/addons";
import { deletionsOf } from "../../../components/plan/objects";
import { readClusterView } from "../../../components/plan/read-observation";
import { volumesHeldBy } from "../../../components/plan/volumes";
import { accepted } from "../settings/check";

const HOSTNAME = "kubernetes.io/hostname";

function view(items: object[], dropped: string[] = [], references: string[] = []) {
  const lines = [`objects ${JSON.stringify({ items })}`, ...dropped.map((line) => `dropped ${line}`)];
  return readClusterView(lines.join("\n"), "server", references);
}

describe("a node that goes holds a volume", () => {
  const node = (name: string, labels: object) => ({
    kind: "Node",
    metadata: { name, labels: { [HOSTNAME]: name, "kubernetes.io/os": "linux", ...labels } },
  });
  const nodes = [
    node("a", { rack: "7", disk: "ssd" }),
    node("b", { rack: "7" }),
    node("stays", { rack: "3", old: "" }),
  ];
  const is = (key: string, operator: string, ...values: string[]) => ({ key, operator, values });
  const all = (...matchExpressions: object[]) => ({ matchExpressions });

  const CASES: [when: string, terms: object[] | undefined, holders: string[]][] = [
    ["by its hostname", [all(is(HOSTNAME, "In", "a"))], ["a"]],
    ["with a second expression", [all(is(HOSTNAME, "In", "a"), is("kubernetes.io/os", "In", "linux"))], ["a"]],
    ["not if one expression fails", [all(is(HOSTNAME, "In", "a"), is("kubernetes.io/os", "In", "windows"))], []],
    ["by another label", [all(is("disk", "Exists"))], ["a"]],
    ["with others that go too", [all(is("rack", "In", "7"))], ["a", "b"]],
    ["not if a node that stays reaches it", [all(is(HOSTNAME, "In", "a", "stays"))], []],
    ["not if a second term names one that stays", [all(is(HOSTNAME, "In", "a")), all(is("rack", "In", "3"))], []],
    ["by a field", [{ matchFields: [is("metadata.name", "In", "b")] }], ["b"]],
    ["by NotIn, which a missing label meets", [all(is("old", "NotIn", ""))], ["a", "b"]],
    ["by DoesNotExist", [all(is("old", "DoesNotExist"), is("disk", "DoesNotExist"))], ["b"]],
    ["by Gt, as numbers", [all(is("rack", "Gt", "5"), is("rack", "Lt", "10"))], ["a", "b"]],
    ["beside an empty term, which matches nothing", [{}, all(is(HOSTNAME, "In", "a"))], ["a"]],
    ["after its Node has been deleted", [all(is(HOSTNAME, "In", "unregistered"))], ["unregistered"]],
    [
      "by a driver's own label, after that",
      [all(is("topology.topolvm.io/node", "In", "unregistered"))],
      ["unregistered"],
    ],
    ["not if it has no affinity", undefined, []],
  ];
  for (const [when, nodeSelectorTerms, holders] of CASES) {
    it(when, () => {
      const spec = nodeSelectorTerms && { nodeAffinity: { required: { nodeSelectorTerms } } };
      const cluster = view([...nodes, { kind: "PersistentVolume", metadata: { name: "photos" }, spec }]);
      const going = [...new Set(["a", "b", ...holders])];
      expect(going.filter((name) => volumesHeldBy(name, cluster, going).length > 0)).to.eql(holders);
    });
  }
});

describe("an object that leaves `manifests`", () => {
  const claim = (name: string, phase: string, more = {}) => ({
    kind: "PersistentVolumeClaim",
    metadata: { name, uid: `uid of ${name}`, namespace: "photos", ...more },
    status: { phase },
  });
  const items = [
    claim("raw", "Bound"),
    claim("empty", "Pending"),
    claim("db-0", "Bound", { namespace: "shop", ownerReferences: [{ kind: "StatefulSet", name: "db" }] }),
    claim("cache", "Bound", { namespace: "shop", annotations: { "meta.helm.sh/release-name": "redis" } }),
    { kind: "PersistentVolume", metadata: { name: "nas" }, status: { phase: "Bound" } },
    { kind: "PersistentVolume", metadata: { name: "spare" }, status: { phase: "Available" } },
  ];
  function drop(dropped: string, consent: unknown = [], references: string[] = [], present = items) {
    const { discardObjects } = accepted({ discardObjects: consent });
    return deletionsOf(
      { discardObjects, addons: [], emptiedManifests: [] } as never,
      view(present, [dropped], references),
    );
  }

  it("is named with the claims that go along", () => {
    const reasons = ["with 2 volume claims (raw, empty)"];
    expect(drop("Namespace photos   ").objects[0]).to.deep.include({ object: "Namespace photos", reasons });
  });

  const entryFor = (dropped: string) => /add (\S+) to discardObjects/.exec(drop(dropped).refusals.join())![1];

  for (const [dropped, atStake, ...bareNames] of [
    ["Namespace photos   ", "PersistentVolumeClaim/photos/raw", "Namespace/photos", "pvc/raw", "ns/photos"],
    ["PersistentVolumeClaim raw photos  ", "PersistentVolumeClaim/photos/raw", "PersistentVolumeClaim/raw"],
    ["PersistentVolume nas   ", "PersistentVolume/nas", "PV/nas"],
    ["StatefulSet db shop  ", "PersistentVolumeClaim/shop/db-0"],
    ["HelmChart redis kube-system  ", "PersistentVolumeClaim/shop/cache"],
  ]) {
    it(`takes the entry of its refusal as ${dropped.trim()}, and no bare name`, () => {
      const entry = entryFor(dropped);
      expect(entry).to.match(new RegExp(`^${atStake}@[0-9a-f]{6}$`));
      for (const consent of [entry, entry.toLowerCase()]) expect(drop(dropped, consent).refusals, consent).to.eql([]);
      for (const bare of [atStake, ...bareNames]) expect(drop(dropped, bare).refusals.join(), bare).to.include(entry);
    });
  }

  it("takes a new entry for a later claim of the same name", () => {
    const later = [claim("raw", "Bound", { uid: "another" })];
    expect(drop("Namespace photos   ", entryFor("Namespace photos   "), [], later).refusals).to.have.length(1);
  });

  it("takes none if nothing bound goes", () => {
    for (const dropped of [
      "PersistentVolume spare   ",
      "PersistentVolumeClaim empty photos  ",
      "StatefulSet db other  ",
    ])
      expect(drop(dropped)).to.deep.include({ refusals: [] }).and.have.property("objects").with.length(1);
  });

  it("stays if it is marked to, is Flux's, is Kubernetes' own, or is listed under another namespace", () => {
    for (const dropped of ["Namespace photos  true ", "Namespace photos   apps", "Namespace default   "])
      expect(drop(dropped).objects).to.eql([]);
    expect(drop("PersistentVolume nas   ", [], ["photos PersistentVolume/nas"]).objects).to.eql([]);
  });
});

describe("a chart that is removed", () => {
  const claim = (name: string, owner?: string, instance = "db") => ({
    kind: "PersistentVolumeClaim",
    metadata: {
      ...{ name, uid: name, namespace: "shop", labels: { "app.kubernetes.io/instance": instance } },
      ownerReferences: owner && [{ kind: owner, name: "any" }],
    },
    status: { phase: "Bound" },
  });
  const items = [
    claim("kept"),
    claim("logs-0", "StatefulSet"),
    claim("pg-1", "Cluster", "pg"),
    claim("theirs", "StatefulSet", "web"),
  ];
  const printed = `objects ${JSON.stringify({ items })}\naddons kubestead-chart-db kubestead-chart-web\ncharts db,shop web,shop`;
  function remove(discardObjects: string[]) {
    const wanted = { addons: ["chart-web"], discardObjects, services: { charts: [], releases: [], addresses: [] } };
    return planAddons([], readClusterView(printed, "server", []), { wanted } as never);
  }

  it("needs consent for the claims that would go with their owners, and the plan names all", () => {
    const entries = remove([])
      .refusals!.join()
      .match(/\S+@\w+/g)!;
    expect(entries.map((entry) => entry.split("@")[0])).to.eql([
      "PersistentVolumeClaim/shop/logs-0",
      "PersistentVolumeClaim/shop/pg-1",
    ]);
    const { objects, refusals } = remove(entries);
    expect([objects![0].reasons, refusals]).to.eql([
      ["and with it the claims shop/logs-0, shop/pg-1, but not its other claims, which stay unused: shop/kept"],
      [],
    ]);
  });
});
