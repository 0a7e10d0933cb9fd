import { expect } from "chai";
import { entriesOf, inWords } from "../../../components/plan/words";
import { wholeModel } from "./model";

describe("consent to a loss", () => {
  it("is asked for again after the drain, for a volume that came meanwhile", async () => {
    for (const edit of [{ workers: 2 }, { rebuild: 1 }]) {
      const model = await wholeModel({ servers: 1 });
      model.duringDrain = (name) => model.addVolume(name);
      expect(await model.up(edit)).to.match(/holds the local volumes on-pool-\d/);
      expect([model.harm, model.vms.size, model.volumes.size]).to.eql([[], 4, 1]);
      expect([...model.nodes.values()].flatMap(({ annotations }) => Object.keys(annotations))).to.not.include(
        "kubestead.io/cordoned",
      );
    }
  });

  it("lets the node go, and the plan still names what goes with it", async () => {
    const model = await wholeModel({ servers: 1 });
    model.addVolume("pool-2");
    model.vms.get("pool-2")!.hasExtraDisk = true;
    await model.consent({ workers: 2 });
    expect(model.settings.discardVolumesOn).to.match(/^pool-2@[0-9a-f]{6}$/);
    expect(entriesOf(await model.plan()).map(inWords)).to.eql([
      "remove: pool-2 (0 pods will move, and with it the local volumes on-pool-2 and the extra disks scsi1 of 8G)",
    ]);
    expect([await model.up(), model.vms.has("pool-2")]).to.eql([undefined, false]);
  });

  it("covers neither a later volume nor a later machine of that name", async () => {
    const model = await wholeModel({ servers: 1 });
    model.addVolume("pool-2");
    await model.consent({ workers: 2 });
    const stale = `in place of ${model.settings.discardVolumesOn[0]}`;
    model.addVolume("pool-2");
    expect(await model.up()).to.include(stale);

    model.volumes.clear();
    model.vms.get("pool-2")!.hasExtraDisk = true;
    await model.consent({ discardVolumesOn: [] });
    await model.up();
    await model.up({ workers: 3 });
    model.vms.get("pool-2")!.hasExtraDisk = true;
    expect(await model.up({ workers: 2 })).to.include("pool-2 cannot go");
  });

  it("is not given by a bare name", async () => {
    const model = await wholeModel({ servers: 1 });
    model.addVolume("pool-2");
    expect(await model.up({ workers: 2, discardVolumesOn: ["pool-2"] })).to.match(
      /add pool-2@\w{6} to discardVolumesOn/,
    );
  });

  it("is needed for a clone whose template changes or goes", async () => {
    for (const [template, action] of [
      ["b", "replace"],
      [undefined, "remove"],
    ]) {
      const model = await wholeModel({ servers: 1, template: "a" });
      const clone = model.addClone();
      model.addVolume(clone);
      expect(await model.up({ template })).to.include(`${clone} cannot`);
      await model.consent({});
      expect(entriesOf(await model.plan())[0]).to.deep.include({ action, nodes: [clone] });
      expect([await model.up(), model.clones.size, model.harm]).to.eql([undefined, 0, []]);
    }
  });
});
