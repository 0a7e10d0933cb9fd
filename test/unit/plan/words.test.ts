import { expect } from "chai";
import { entriesOf, inWords } from "../../../components/plan/words";
import { releaseBefore } from "../../../components/settings/versions";
import { type Model, type ModelSettings, wholeModel } from "./model";

async function lines(model: Model, edit: Partial<ModelSettings> = {}) {
  return entriesOf(await model.plan(edit)).map(inWords);
}

describe("the plan in words", () => {
  it("has a line for each action and reason, with just its nodes", async () => {
    const model = await wholeModel({ servers: 1 });
    expect(await lines(model, { workers: 2, agentConfig: "b", packages: "b" })).to.eql([
      "update in place: server-0 (packages)",
      "drain and restart, one at a time: pool-0, pool-1 (config, packages)",
      "remove: pool-2 (0 pods will move)",
    ]);
  });

  it("gives old and new hardware, and says when the only server will be away", async () => {
    const model = await wholeModel({ servers: 1, maxUnavailable: 2 });
    expect(await lines(model, { memory: 6144 })).to.eql([
      "drain and reboot: server-0 (memory 4G to 6G, the only server will be away, and the API with it)",
      "drain and reboot, 2 at a time: pool-0, pool-1, pool-2 (memory 4G to 6G)",
    ]);
  });

  it("cuts a list short after ten, and keeps it whole as data", async () => {
    const model = await wholeModel({ servers: 1, workers: 0 });
    const [entry] = entriesOf(await model.plan({ workers: 12 }));
    expect(inWords(entry)).to.match(/^create: pool-0, .*pool-9 and 2 more$/);
    expect(entry.nodes).to.have.length(12);
  });

  it("says what is started, what is made anew, and what data went with it", async () => {
    const model = await wholeModel();
    model.vms.get("pool-0")!.isOn = false;
    model.vms.get("pool-1")!.running = undefined;
    model.addVolume("pool-2");
    model.vms.delete("pool-2");
    expect(await lines(model)).to.eql([
      "start: pool-0 (its VM is off)",
      "start: pool-1 (its service has stopped)",
      "rebuild: pool-2 (its VM is gone, and with it the data of on-pool-2)",
    ]);
  });

  it("says what must wait for a dead node", async () => {
    const model = await wholeModel({ workers: 2 });
    model.vms.get("pool-1")!.hangs = true;
    const [waiting, dead] = await lines(model, { agentConfig: "b" });
    expect(waiting).to.equal("left as it is: pool-0 (config must wait, since another node of its pool is down)");
    expect(dead).to.match(/^left as it is: pool-1 \(its VM runs, but it does not answer on SSH/);
  });

  it("refuses to go back on an upgrade that has reached a node, and not on one that has not", async () => {
    const [begun, unbegun] = [await wholeModel(), await wholeModel()];
    await begun.up({ minor: 34 }, 12);
    expect((await begun.plan({ minor: 33 })).refusals.join()).to.include("from v1.34.0 to v1.33.0");
    await unbegun.up({ minor: 34 }, 2);
    expect(await unbegun.up({ minor: 33 })).to.equal(undefined);
  });

  it("refuses an upgrade that etcd's guide rules out, and names the patch release to take first", () => {
    const steps = [
      ["v1.33.4+k3s1", "v1.34.3+k3s1"],
      ["v1.33.7+k3s3", "v1.34.3+k3s1"],
      ["v1.33.4+k3s1", "v1.33.9+k3s1"],
      ["v1.36.1+k3s1", "v1.37.0+k3s1"],
    ];
    expect(steps.map(([from, to]) => releaseBefore(from, to))).to.eql([
      "v1.33.7+k3s3",
      undefined,
      undefined,
      "v1.36.2+k3s1",
    ]);
  });

  it("refuses to make lost servers anew when the others are no majority", async () => {
    const model = await wholeModel();
    for (const name of ["server-0", "server-2"]) model.vms.delete(name);
    expect((await model.plan()).refusals.join()).to.match(/^server-0, server-2: .*never starts an empty cluster/);
  });

  it("warns of a disk that has grown, when its edit is taken back", async () => {
    const model = await wholeModel({ servers: 1, workers: 0 });
    await model.up({ disk: 40 });
    const { steps, warnings } = await model.plan({ disk: 32 });
    expect([steps, warnings]).to.eql([[], ["server-0: a disk is larger than the settings say, and keeps its size"]]);
  });
});
