import { expect } from "chai";
import { deployCluster, type Deployment, londonA } from "./mocks";

const workers = { a: { count: 4, maxUnavailable: 2 }, b: { count: 1 } };
const bornNow = ({ type }: { type: string }) => (type.endsWith(":Ledger") ? { bornAt: Date.now() } : undefined);

function waits({ resources }: Deployment, step: string, { on }: { on: string }): boolean {
  const awaited = new Set([`cluster-${step}`]);
  for (const name of awaited)
    for (const resource of resources) if (resource.name === name) resource.dependsOn.forEach((it) => awaited.add(it));
  return awaited.has(`cluster-${on}`);
}

describe("the order of the workers' steps", () => {
  let first: Deployment, later: Deployment;
  before(async () => {
    first = await deployCluster(londonA({ workers }), { state: bornNow });
    later = await deployCluster(londonA({ workers }));
  });

  it("rolls a live cluster in turn: servers, then each pool in its lanes", () => {
    expect(waits(later, "a-1-join", { on: "server-0-resume" })).to.equal(true);
    expect(waits(later, "a-1-drain", { on: "server-0-resume" })).to.equal(true);
    expect(waits(later, "a-1-drain", { on: "a-0-resume" })).to.equal(false);
    expect(waits(later, "a-2-drain", { on: "a-0-resume" })).to.equal(true);
    for (const on of ["a-2-resume", "a-3-resume"]) expect(waits(later, "b-0-drain", { on })).to.equal(true);
  });

  it("lets the first run's workers join once a server is up, and wait for no other worker", () => {
    expect(waits(first, "a-2-join", { on: "server-bootstrap" })).to.equal(true);
    expect(waits(first, "a-2-join", { on: "server-0-join" })).to.equal(false);
    expect(waits(first, "a-2-drain", { on: "a-0-resume" })).to.equal(false);
  });

  it("makes the first run's workers wait for a server to hold the floating address", async () => {
    const args = londonA({ workers });
    const kubernetes = { ...args.kubernetes, apiAddress: "192.168.100.9" };
    const floating = await deployCluster({ ...args, kubernetes }, { state: bornNow });
    expect(waits(floating, "a-2-join", { on: "server-0-join" })).to.equal(true);
    expect(waits(floating, "a-2-join", { on: "server-0-resume" })).to.equal(false);
  });

  it("starts a pool's last VM before it waits for any to boot, and prepares workers beside the server", () => {
    expect(waits(first, "a-0-prepare", { on: "a-3" })).to.equal(true);
    expect(waits(first, "a-0-prepare", { on: "server-0-prepare" })).to.equal(false);
  });

  it("has fewer than ten uploads under way at once, which is all that sshd lets in", async () => {
    const many = await deployCluster(londonA({ workers: { a: { count: 12 } } }));
    expect(waits(many, "a-9-snippet", { on: "a-3-snippet" })).to.equal(true);
    expect(waits(many, "a-9-snippet", { on: "a-4-snippet" })).to.equal(false);
  });

  it("stores the order of leaving, and ends with every worker, in any run", () => {
    for (const made of [first, later]) {
      expect(waits(made, "a-2-leave", { on: "a-0-leave" })).to.equal(true);
      expect(waits(made, "a-1-leave", { on: "server-0-leave" })).to.equal(true);
      for (const ordinal of [0, 1, 2, 3]) expect(waits(made, "a-ready", { on: `a-${ordinal}-resume` })).to.equal(true);
    }
  });
});
