import { expect } from "chai";
import { STATE_FORMAT } from "../../components/compat/ledger";
import { kubestead } from "../lab";
import { GENERAL_POOL, liveCluster, server } from "../life/live-cluster";
import { COUNTED_COMMANDS, expectDestroyed, takeOver } from "./takeover";

for (const format of [1, 2, 3] as const)
  describe(`state format ${format}: a k3s stack of one server, a worker and a template`, () => {
    const cluster = liveCluster({
      released: format,
      settings: { "workers.general": GENERAL_POOL, guest: COUNTED_COMMANDS },
    });

    if (format === 3)
      it("is read by the command before any `up`", async () => {
        cluster.stack.useCheckout();
        for (const args of [["status"], ["verify", "--no-clone"], ["snapshot", "save"]]) {
          const { code, stdout, stderr } = await kubestead(cluster.stack, ...args);
          expect(code, stdout + stderr).to.equal(0);
        }
      });

    it("is taken over with nothing replaced, drained, restarted or run again", () => takeOver(cluster));

    it("renews its certificates by itself from now on, and keeps its Secrets as they were", async () => {
      await cluster.on(server(0), "systemctl is-active kubestead-renew.timer");
      expect(await cluster.on(server(0), "grep -r encryption /etc/rancher/k3s || true")).to.equal("");
    });

    it("refuses state of a newer format, before any change", async () => {
      const { stack } = cluster;
      const state = await stack.state();
      await stack.importState(state.replaceAll(`"format": ${STATE_FORMAT}`, `"format": ${STATE_FORMAT + 1}`));
      cluster.edit({ rotate: { sshKey: 1, agentToken: 1 } });
      const { code, text, changes } = await stack.up("--skip-preview");
      expect(code).to.not.equal(0);
      expect(text).to.include(`this stack's state has format ${STATE_FORMAT + 1}`);
      expect(changes).to.eql([]);
      cluster.edit({ rotate: undefined });
      await stack.importState(state);
    });

    it("lets its old worker go", async () => {
      await cluster.up({ "workers.general.count": 0 });
      expect(Object.keys(await cluster.nodes())).to.eql([server(0)]);
      expect(cluster.lab.proxmox.vms.map(({ id }) => id)).to.eql([9000, 9001]);
    });

    it("is destroyed whole", () => expectDestroyed(cluster));
  });
