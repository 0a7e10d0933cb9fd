import { expect } from "chai";
import fc from "fast-check";
import { HOSTS, HUGE_DISK, type Model, type ModelSettings, wholeModel } from "./model";

const RUNS = { seed: 13, numRuns: 200 };
const NAMES = ["server-0", "server-1", "server-2", "pool-0", "pool-1", "pool-2"];

const sound = {
  servers: fc.constantFrom(1, 3, 5),
  workers: fc.integer({ min: 0, max: 4 }),
  maxUnavailable: fc.constantFrom(1, 2),
  memory: fc.constantFrom(4096, 6144),
  disk: fc.constantFrom(32, 40),
  serverConfig: fc.constantFrom("a", "b"),
  agentConfig: fc.constantFrom("a", "b"),
  packages: fc.constantFrom("a", "b"),
  tier: fc.constantFrom("web", "db"),
  patch: fc.constantFrom("january", "february"),
  rebuild: fc.constantFrom(0, 1, 2),
};
const some = (fields: object) => fc.record(fields, { requiredKeys: [] }) as fc.Arbitrary<Partial<ModelSettings>>;
const soundEdit = some(sound);
const anyEdit = some({
  ...sound,
  disk: fc.constantFrom(40, HUGE_DISK),
  serverConfig: fc.constantFrom("b", "bad"),
  agentConfig: fc.constantFrom("b", "bad"),
});
const killAfter = fc.oneof(fc.nat(60), fc.constant(Infinity));

const MISHAPS = {
  "switched off": (model: Model, name: string) =>
    Object.assign(model.vms.get(name) ?? {}, { isOn: false, running: undefined }),
  "service stopped": (model: Model, name: string) => Object.assign(model.vms.get(name) ?? {}, { running: undefined }),
  "Node deleted": (model: Model, name: string) => model.nodes.delete(name),
  "VM deleted": (model: Model, name: string) => (model.volumes.delete(name), model.vms.delete(name)),
  hangs: (model: Model, name: string) => Object.assign(model.vms.get(name) ?? {}, { hangs: true }),
};
const mishap = (...kinds: (keyof typeof MISHAPS)[]) => fc.tuple(fc.constantFrom(...kinds), fc.constantFrom(...NAMES));
const anyMishap = mishap(...(Object.keys(MISHAPS) as never[]));

const history = fc.array(
  fc.record({
    edit: anyEdit,
    killAfter,
    mishap: fc.option(anyMishap, { freq: 2 }),
    upgrades: fc.nat(5).map((roll) => roll === 0),
    consents: fc.boolean(),
    template: fc.constantFrom("a", "a", "b", undefined),
    newData: fc.array(fc.tuple(fc.constantFrom("volume", "disk", "clone"), fc.constantFrom(...NAMES)), {
      maxLength: 2,
    }),
    olderFile: fc.option(fc.nat(), { freq: 2 }),
    olderState: fc.option(fc.nat(), { freq: 2 }),
    awayHosts: fc.oneof(fc.constant([]), fc.subarray(HOSTS, { maxLength: 2 })),
  }),
  { maxLength: 6 },
);

type History = typeof history extends fc.Arbitrary<infer Steps> ? Steps : never;

/** No entry of `discardVolumesOn` is ever taken out, but by going back to an older file. */
async function harmOf(steps: History, { withData }: { withData: boolean }) {
  const model = await wholeModel({ template: "a" });
  const past = [{ settings: model.settings, members: model.members }];
  const older = (pick: number) => past[pick % past.length];
  for (const { edit, killAfter, mishap, upgrades, consents, newData, olderFile, olderState, ...others } of steps) {
    if (mishap) MISHAPS[mishap[0]](model, mishap[1]);
    for (const [kind, name] of withData ? newData : []) {
      if (kind === "disk") Object.assign(model.vms.get(name) ?? {}, { hasExtraDisk: true });
      else model.addVolume(kind === "clone" ? model.addClone() : name);
    }
    if (olderState !== null) model.members = older(olderState).members;
    const edited = { ...edit, ...others, minor: model.settings.minor + Number(upgrades) };
    const settings = olderFile === null ? edited : older(olderFile).settings;
    await (consents ? model.consent(settings) : model.plan(settings));
    await model.up({}, killAfter);
    past.push({ settings: model.settings, members: model.members });
  }
  return model.harm;
}

describe("the plan and the lifecycle, on a model of a cluster", () => {
  it("never take a server down beside another, whatever has happened", () =>
    fc.assert(
      fc.asyncProperty(history, async (steps) => void expect(await harmOf(steps, { withData: false })).to.eql([])),
      RUNS,
    ));

  it("delete no volume, extra disk or clone with data, but with consent to just that", () =>
    fc.assert(
      fc.asyncProperty(history, async (steps) => void expect(await harmOf(steps, { withData: true })).to.eql([])),
      { ...RUNS, numRuns: 600 },
    ));

  it("bring any sound edit about, after which the plan is empty", () =>
    fc.assert(
      fc.asyncProperty(soundEdit, soundEdit, fc.constantFrom(33, 34), async (first, edit, minor) => {
        const model = await wholeModel(first);
        expect(await model.up({ ...edit, minor })).to.equal(undefined);
        expect(model.faults()).to.eql([]);
        expect(await model.plan()).to.deep.include({ steps: [], left: [], refusals: [] });
      }),
      RUNS,
    ));

  it("lead from any point of failure back to a whole cluster, with the old settings", () =>
    fc.assert(
      fc.asyncProperty(
        soundEdit,
        fc.array(fc.tuple(anyEdit, killAfter), { minLength: 1, maxLength: 3 }),
        async (first, tries) => {
          const model = await wholeModel(first);
          const old = model.settings;
          for (const [edit, kill] of tries) await model.up({ ...old, ...edit }, kill);
          // Only servers that stay are asked to run the cluster, so a lone one must still hold it.
          fc.pre(old.servers > 1 || model.nodes.has("server-0"));
          expect(await model.up(old)).to.equal(undefined);
          expect([...model.faults(), ...model.harm]).to.eql([]);
        },
      ),
      { ...RUNS, numRuns: 800 },
    ));

  it("give a node its old system back when the new one never boots, wherever a run is killed", () =>
    fc.assert(
      fc.asyncProperty(killAfter, killAfter, async (...kills) => {
        const model = await wholeModel();
        const systems = () => NAMES.map((name) => model.vms.get(name)!.state);
        const before = systems();
        expect(await model.up({ rebuild: 1, image: "bad" }, kills[0])).to.match(/killed|take the number back/);
        await model.up({ rebuild: 0 }, kills[1]);
        expect([await model.up(), ...model.faults(), ...model.harm]).to.eql([undefined]);
        expect(systems()).to.have.ordered.members(before);
      }),
      RUNS,
    ));

  it("finish a killed run, an upgrade too, in the next", () =>
    fc.assert(
      fc.asyncProperty(soundEdit, fc.constantFrom(33, 34), killAfter, async (edit, minor, kill) => {
        const model = await wholeModel();
        await model.up({ ...edit, minor }, kill);
        expect(await model.up()).to.equal(undefined);
        expect([...model.faults(), ...model.harm]).to.eql([]);
      }),
      RUNS,
    ));

  it("mend one mishap by themselves, along with any edit", () =>
    fc.assert(
      fc.asyncProperty(
        mishap("switched off", "service stopped", "Node deleted", "VM deleted"),
        soundEdit,
        async ([kind, name], edit) => {
          const model = await wholeModel();
          MISHAPS[kind](model, name);
          // Only servers that stay are asked to run the cluster.
          fc.pre(name !== "server-0" || edit.servers !== 1);
          expect(await model.up(edit)).to.equal(undefined);
          expect([...model.faults(), ...model.harm]).to.eql([]);
        },
      ),
      RUNS,
    ));

  it("empty a host, and bring its nodes up to date when it is back, wherever a run is killed", () =>
    fc.assert(
      fc.asyncProperty(
        fc.record({ host: fc.constantFrom(...HOSTS), isShared: fc.boolean(), edit: soundEdit }),
        fc.tuple(killAfter, killAfter),
        async ({ host, isShared, edit }, kills) => {
          const model = await wholeModel();
          model.hasSharedStorage = isShared;
          const homes = NAMES.map((name) => model.vms.get(name)!.host);
          await model.up({ awayHosts: [host] }, kills[0]);
          expect([await model.up(), ...model.faults()]).to.eql([undefined]);
          if (isShared) {
            expect(await model.up({ awayHosts: [] })).to.equal(undefined);
            expect(NAMES.map((name) => model.vms.get(name)!.host)).to.eql(homes);
          }
          await model.up({ ...edit, servers: 3 });
          await model.up({ awayHosts: [] }, kills[1]);
          expect([await model.up(), ...model.faults(), ...model.harm]).to.eql([undefined]);
        },
      ),
      RUNS,
    ));

  it("never reset a node that hangs, bring an edit in place to all others, and fail with its name", () =>
    fc.assert(
      fc.asyncProperty(fc.constantFrom(...NAMES), fc.constantFrom(4096, 6144), async (dead, memory) => {
        const model = await wholeModel();
        MISHAPS.hangs(model, dead);
        expect(await model.up({ packages: "b", tier: "db", memory })).to.include(`${dead}: its VM runs`);
        expect(model.vms.get(dead)!.boots).to.equal(1);
        expect(model.faults().filter((fault) => !fault.endsWith("memory"))).to.eql([`${dead} is not Ready`]);
      }),
      RUNS,
    ));
});
