import { expect } from "chai";
import { deployCluster, type Deployment, londonA } from "./mocks";

const workers = { a: { count: 4, maxUnavailable: 2 }, b: { count: 1 } };

function waits({ resources }: Deployment, step: string, { on }: { on: string }): boolean {
  const awaited = new Set([`cluster-${step}`]);
  for (const name of awaited)
    for (const resource of resources) if (resource.name === name) resource.dependsOn.forEach((it) => awaited.add(it));
  return awaited.has(`cluster-${on}`);
}

describe("the order of the steps", () => {
  let made: Deployment;
  before(async () => void (made = await deployCluster(londonA({ workers }))));

  it("prepares workers beside the server, and starts the cluster without them", () => {
    expect(waits(made, "a-preparation", { on: "a-3" })).to.equal(true);
    expect(waits(made, "a-preparation", { on: "server-preparation" })).to.equal(false);
    expect(waits(made, "server-bootstrap", { on: "server-preparation" })).to.equal(true);
    expect(waits(made, "server-bootstrap", { on: "a-preparation" })).to.equal(false);
  });

  it("rolls out once all are prepared, and only then gives clones an edit", () => {
    for (const on of ["server-bootstrap", "a-preparation", "b-preparation"])
      expect(waits(made, "rollout", { on }), on).to.equal(true);
    expect(waits(made, "template-snippet-london-a", { on: "rollout" })).to.equal(true);
  });

  it("makes no node's VM that a destroy would not find", () => {
    for (const node of ["server-0", "a-3", "b-0"]) expect(waits(made, node, { on: "teardown" }), node).to.equal(true);
  });

  it("has fewer than ten uploads under way at once, which is all that sshd lets in", async () => {
    const many = await deployCluster(londonA({ workers: { a: { count: 12 } } }));
    expect(waits(many, "a-9-snippet", { on: "a-3-snippet" })).to.equal(true);
    expect(waits(many, "a-9-snippet", { on: "a-4-snippet" })).to.equal(false);
  });
});
