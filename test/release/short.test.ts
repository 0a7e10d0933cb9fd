import { expect } from "chai";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { STATE_FORMAT } from "../../components/plan/entries";
import { scratchDirectory } from "../lab";
import { GENERAL_POOL, liveCluster, server } from "../life/live-cluster";
import { COUNTED_COMMANDS, expectDestroyed, takeOver } from "./takeover";

describe("a released k3s stack of one server, a worker and a template", () => {
  const cluster = liveCluster({
    released: 1,
    settings: { "workers.general": GENERAL_POOL, guest: COUNTED_COMMANDS },
  });

  it("is taken over with nothing replaced, drained, restarted or run again", () => takeOver(cluster));

  it("refuses state of a newer format, before any change", async () => {
    const { stack } = cluster;
    const state = await stack.state();
    const load = (text: string) => {
      const file = join(scratchDirectory("state"), "state.json");
      writeFileSync(file, text);
      return stack.pulumi("stack", "import", "--file", file).orThrow();
    };
    await load(state.replaceAll(`"format": ${STATE_FORMAT}`, `"format": ${STATE_FORMAT + 1}`));
    cluster.edit({ rotate: { sshKey: 1, agentToken: 1 } });
    const { code, text, changes } = await stack.up("--skip-preview");
    expect(code).to.not.equal(0);
    expect(text).to.include(`this stack's state has format ${STATE_FORMAT + 1}`);
    expect(changes).to.eql([]);
    cluster.edit({ rotate: undefined });
    await load(state);
  });

  it("lets its old worker go", async () => {
    await cluster.up({ "workers.general.count": 0 });
    expect(Object.keys(await cluster.nodes())).to.eql([server(0)]);
    expect(cluster.lab.proxmox.vms.map(({ id }) => id)).to.eql([9000, 9001]);
  });

  it("is destroyed whole", () => expectDestroyed(cluster));
});
