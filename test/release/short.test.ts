import { expect } from "chai";
import { GENERAL_POOL, liveCluster, server } from "../life/live-cluster";
import { COUNTED_COMMANDS, expectDestroyed, takeOver } from "./takeover";

describe("a released k3s stack of one server, a worker and a template", () => {
  const cluster = liveCluster({
    released: true,
    settings: { "workers.general": GENERAL_POOL, guest: COUNTED_COMMANDS },
  });

  it("is taken over with nothing replaced, drained, restarted or run again", () => takeOver(cluster));

  it("lets its old worker go", async () => {
    await cluster.up({ "workers.general.count": 0 });
    expect(Object.keys(await cluster.nodes())).to.eql([server(0)]);
    expect(cluster.lab.proxmox.vms.map(({ id }) => id)).to.eql([9000, 9001]);
  });

  it("is destroyed whole", () => expectDestroyed(cluster));
});
