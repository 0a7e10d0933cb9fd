import { expect } from "chai";
import { dump, load } from "js-yaml";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { kubestead, run, scratchDirectory } from "../lab";
import { leaksIn, secretsOf } from "../lab/leaks";
import { flavours } from "./distributions";
import { GENERAL_POOL, liveCluster, server, SERVERS, worker } from "./live-cluster";

for (const flavour of flavours) {
  describe(`${flavour.name}: the kubestead command`, () => {
    const cluster = liveCluster({
      flavour,
      settings: { "workers.general": GENERAL_POOL, workerTemplate: undefined },
      independent: true,
    });
    const attempt = (...args: string[]) => kubestead(cluster.stack, ...args);
    const mode = (path: string) => statSync(path).mode & 0o777;

    async function printed(...args: string[]) {
      const { code, stdout, stderr } = await attempt(...args);
      expect(code, stdout + stderr).to.equal(0);
      return stdout;
    }

    it("writes a private kubeconfig that works", async () => {
      await printed("kubeconfig");
      const file = join(cluster.stack.directory, "london-a.kubeconfig");
      expect(mode(file)).to.equal(0o600);
      expect((await cluster.lab.kubectl(readFileSync(file, "utf8"), "get", "nodes")).stdout).to.include(worker(0));
    });

    it("merges a named context into the user's own, and keeps the rest", async () => {
      const file = join(scratchDirectory("kube"), "config");
      const work = { name: "work", context: { cluster: "work", user: "me" } };
      writeFileSync(file, dump({ kind: "Config", contexts: [work], "current-context": "work" }));
      expect(await attempt("kubeconfig", "--output", file)).to.include({ code: 2 });
      const merge = () => printed("kubeconfig", "--merge", "--context", "home", "--output", file);
      await merge().then(merge);
      const text = readFileSync(file, "utf8");
      expect(load(text)).to.deep.include({
        contexts: [work, { name: "home", context: { cluster: "home", user: "home" } }],
        "current-context": "work",
      });
      expect((await cluster.lab.kubectl(text, "--context=home", "get", "nodes")).code).to.equal(0);
    });

    it("merges over no login of another cluster that has the same name", async () => {
      const file = join(scratchDirectory("kube"), "config");
      const theirs = cluster.outputs.kubeconfig.replace(/(certificate-authority-data: )\S+/, "$1b3RoZXI=");
      writeFileSync(file, theirs);
      const { code, stderr } = await attempt("kubeconfig", "--merge", "--output", file);
      expect([code, readFileSync(file, "utf8") === theirs], stderr).to.eql([2, true]);
    });

    it("runs a command on a node, ends with its code, and leaves no key on disk", async () => {
      const { env } = cluster.stack;
      env.TMPDIR = scratchDirectory("tmp");
      const result = await attempt("ssh", worker(0), "--", "hostname; echo no >&2; exit 7");
      expect(result).to.eql({ code: 7, stdout: `${worker(0)}\n`, stderr: "no\n" });
      const keyLine = cluster.outputs.sshPrivateKey.split("\n")[3];
      expect((await run("grep", ["-rlF", keyLine, env.TMPDIR, env.HOME!])).stdout).to.equal("");
    });

    it("shows a node's logs, with no secret", async () => {
      const text = await printed("logs", server(0), "--lines", "2000");
      expect(text)
        .to.include(`==> /var/log/kubestead/bootstrap-${server(0)}.log <==`)
        .and.include("==> the journal of");
      expect(leaksIn(text, await secretsOf(cluster.stack, cluster.lab.proxmox))).to.eql([]);
    });

    it("offers the nearest name", async () => {
      for (const [args, meant] of [
        [["logs", "london-a-genral-0"], worker(0)],
        [["ssh", "server-0"], server(0)],
        [["status", "--stack", "londn-a"], "london-a"],
      ] as const) {
        const { code, stderr } = await attempt(...args);
        expect([code, stderr.split("; ").at(-1)]).to.eql([2, `did you mean ${meant}?\n`]);
      }
    });

    it("saves a snapshot, and shows it with the nodes, etcd and the certificates", async () => {
      const saved = JSON.parse(await printed("snapshot", "save", "--json"));
      expect(JSON.parse(await printed("snapshot", "list", "--json"))).to.deep.include(saved);
      const status = JSON.parse(await printed("status", "--json"));
      expect(status).to.deep.include({ etcd: { members: 1, healthy: 1 }, lastSnapshot: saved });
      expect(status.nodes[0]).to.include({ name: server(0), host: "london-a", address: SERVERS[0], ready: true });
      expect(status.nodes[1]).to.include({ version: flavour.versions.current, pendingReboot: false });
      expect(status.certificates.find(({ holder }) => holder === server(0)).daysLeft).to.be.within(360, 366);
    });

    it("writes a report of verify that holds no secret", async () => {
      await printed("verify", "--no-clone", "--report");
      const text = readFileSync(join(cluster.stack.directory, "kubestead-report.json"), "utf8");
      const { versions, checks } = JSON.parse(text);
      expect(versions.proxmox).to.match(/^\d+\.\d+/);
      expect(checks[1]).to.include({ check: "Nodes", result: "ok" });
      expect(leaksIn(text, await secretsOf(cluster.stack, cluster.lab.proxmox))).to.eql([]);
    });

    it("fails for a dead node, and says which", async () => {
      await cluster.lab.proxmox.crashGuest(9100);
      const { code, stdout } = await attempt("status");
      expect(code).to.equal(1);
      expect(stdout).to.match(new RegExp(`^${worker(0)} +london-a +192.168.100.20 .* no answer`, "m"));
      await cluster.lab.proxmox.powerOff(9100);
    });

    const latest = () => join(cluster.stack.directory, "latest");

    it("downloads the newest snapshot whole, in which Secrets are encrypted", async () => {
      await cluster.kubectl("create", "secret", "generic", "vault", "--from-literal=key=never-in-clear");
      await printed("snapshot", "save");
      await printed("snapshot", "download", "--output", "latest");
      const { bytes } = JSON.parse(await printed("snapshot", "list", "--json")).at(-1);
      expect([mode(latest()), statSync(latest()).size]).to.eql([0o600, bytes]);
      const content = readFileSync(latest());
      expect([content.includes("/secrets/default/vault"), content.includes("never-in-clear")]).to.eql([true, false]);
    });

    if (flavour.name === "k3s")
      it("makes a lone server anew from that file", async () => {
        await cluster.lab.proxmox.deleteByHand(9000);
        await cluster.up({ "controlPlane.restore": latest() });
        await printed("status");
      });
  });
}
