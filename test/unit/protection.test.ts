import { expect } from "chai";
import { deployCluster, type Deployment, londonA } from "./mocks";

const everything = {
  "controlPlane.count": 5,
  "kubernetes.apiAddress": "192.168.100.9",
  workers: { a: { count: 30, maxUnavailable: 2 }, b: { count: 10 }, empty: { count: 0 } },
  autoscaler: { maxNodes: 2 },
  flux: { url: "https://example.com/lab.git" },
  manifests: [{ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "greeting" } }],
};

/** How many paths lead from this resource to each that it depends on, directly or not, added up; and which those are. */
function walk(made: Deployment, name: string) {
  const byUrn = new Map(made.resources.map((resource) => [resource.urn, resource]));
  const pathsFrom = new Map<string, number>();
  const count = (urn: string): number => {
    if (!pathsFrom.has(urn))
      pathsFrom.set(
        urn,
        (byUrn.get(urn)?.edges ?? []).reduce((sum, edge) => sum + count(edge), 1),
      );
    return pathsFrom.get(urn)!;
  };
  const paths = count(made.named(name).urn);
  const unguarded = made.resources.filter(({ urn, type }) => !pathsFrom.has(urn) && !type.startsWith("kubestead:"));
  return { paths, unguarded: unguarded.map((resource) => resource.name) };
}

describe("protection", () => {
  let made: Deployment;
  before(async () => void (made = await deployCluster(londonA(everything))));

  it("depends on every resource whose deletion does anything", () => {
    expect(made.named("cluster-protect-all").protect).to.equal(true);
    expect(walk(made, "cluster-protect-all").unguarded).to.eql(["cluster-template-notice"]);
  });

  it("covers the teardown from the first server on", () => {
    expect(walk(made, "cluster-server-protect-token").unguarded).to.not.include("cluster-teardown");
  });

  it("has few enough paths for an engine that follows each of them", () => {
    for (const name of ["cluster-protect-all", "cluster-protect-machines"])
      expect(walk(made, name).paths).to.be.below(1e8);
  });
});

describe("protection that is switched off", () => {
  it("waits for nothing", async () => {
    const made = await deployCluster(londonA({ "controlPlane.protect": false }));
    expect(made.resources.filter(({ protect }) => protect)).to.eql([]);
    expect(made.ofType(":Protection").map(({ dependsOn }) => dependsOn)).to.eql([[], [], []]);
  });
});
