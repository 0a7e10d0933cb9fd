import { expect } from "chai";
import fc from "fast-check";
import { checkSettings } from "../../../components/resources/read-settings";
import { place } from "../../../components/settings/placement";
import { allMachines, planMachines, type PlannedMachine } from "../../../components/settings/plan";
import { londonA } from "../stack-file";
import { accepted } from "./check";

const RUNS = { seed: 1, numRuns: 80 };

// Narrow ranges, so that many of the stacks made here do clash.
const pool = fc.record(
  {
    count: fc.integer({ min: 0, max: 6 }),
    vmId: fc.integer({ min: 8970, max: 9030 }),
    address: fc.integer({ min: 0, max: 255 }).map((last) => `192.168.100.${last}`),
    name: fc.constantFrom("w-01", "w-04", "node9", "gpu"),
  },
  { requiredKeys: ["count"] },
);
const poolName = fc.constantFrom("a", "b", "a-0", "a-1", "constructor");
const pools = fc.dictionary(poolName, pool, { maxKeys: 4 });

function planOf(workers: object) {
  const { settings, problems } = checkSettings(londonA({ workers }), "london-a");
  return { machines: allMachines(planMachines(settings)), isAccepted: problems.every(({ warning }) => warning) };
}

const identity = ({ key, name, vmId, address }: PlannedMachine) => ({ key, name, vmId, address });
const isDistinct = (values: unknown[]) => new Set(values).size === values.length;

describe("the plan", () => {
  it("counts names, ids and addresses up, and steps over the template's id", () => {
    const { servers } = planMachines(accepted({ "controlPlane.count": 3, "controlPlane.name": "k8s-cp-09" }));
    expect(servers.map(identity)).to.deep.equal([
      { key: "server-0", name: "k8s-cp-09", vmId: 9000, address: "192.168.100.10" },
      { key: "server-1", name: "k8s-cp-10", vmId: 9002, address: "192.168.100.11" },
      { key: "server-2", name: "k8s-cp-11", vmId: 9003, address: "192.168.100.12" },
    ]);
  });

  it("keeps the ids that a pool gets by default", () => {
    const { pools } = planMachines(accepted({ "workers.general.count": 2 }));
    expect(pools.general!.map(({ vmId }) => vmId)).to.deep.equal([1536000, 1536001]);
  });

  it("is accepted exactly when nothing clashes and every address is usable", () => {
    const verdicts = new Set<boolean>();
    const property = fc.property(pools, (workers) => {
      const { machines, isAccepted } = planOf(workers);
      const addresses = machines.flatMap(({ address }) => address ?? []);
      const typed = Object.values(workers).flatMap(({ address }) => address ?? []);
      const isSound =
        [machines.map(({ name }) => name), machines.map(({ vmId }) => vmId), addresses].every(isDistinct) &&
        [...addresses, ...typed].every((address) => /^192\.168\.100\.(?!(0|1|255)$)/.test(address));
      expect(isAccepted).to.equal(isSound);
      expect(machines.map(({ key }) => key)).to.satisfy(isDistinct);
      verdicts.add(isAccepted);
    });
    fc.assert(property, RUNS);
    expect(verdicts.size).to.equal(2);
  });

  it("moves no other machine when a pool is added, changed or removed", () => {
    const property = fc.property(pools, poolName, fc.option(pool, { nil: undefined }), (workers, name, edited) => {
      const others = (all: object) =>
        planOf(all)
          .machines.filter(({ path }) => path !== `workers.${name}`)
          .map(identity);
      expect(others({ ...workers, [name]: edited })).to.have.deep.members(others(workers));
    });
    fc.assert(property, RUNS);
  });

  it("moves none of a pool's workers when it grows, or when one is removed by name", () => {
    const property = fc.property(pool, fc.nat(), (small, pick) => {
      const workersOf = (a: object) => planOf({ a }).machines.filter(({ role }) => role === "worker");
      const large = { ...small, count: small.count + 3 };
      const grown = workersOf(large).map(identity);
      expect(grown.slice(0, small.count)).to.deep.equal(workersOf(small).map(identity));
      const [gone] = grown.splice(pick % grown.length, 1);
      expect(workersOf({ ...large, remove: gone!.name }).map(identity)).to.deep.equal(grown);
    });
    fc.assert(property, RUNS);
  });
});

describe("placement", () => {
  const hosts = fc.shuffledSubarray(["a", "b", "c", "d"], { minLength: 1 });
  const members = fc.nat(12).map((length) => Array.from({ length }, (_, index) => `node-${index}`));
  const group = fc.record({ hosts, members });

  it("spreads a new group evenly over its hosts", () => {
    const property = fc.property(group, ({ hosts, members }) => {
      const placed = Object.values(place([{ hosts, members }], {}));
      const loads = hosts.map((host) => placed.filter((other) => other === host).length);
      expect(loads.reduce((sum, load) => sum + load)).to.equal(members.length);
      expect(Math.max(...loads) - Math.min(...loads)).to.be.at.most(1);
    });
    fc.assert(property, RUNS);
  });

  it("moves a machine only off a host that is no longer allowed, and then holds still", () => {
    const property = fc.property(group, group, (before, after) => {
      const earlier = place([before], {});
      const later = place([after], earlier);
      for (const member of after.members) {
        expect(after.hosts).to.include(later[member]);
        if (after.hosts.includes(earlier[member]!)) expect(later[member]).to.equal(earlier[member]);
      }
      expect(place([after], later)).to.deep.equal(later);
    });
    fc.assert(property, RUNS);
  });
});
