import { expect } from "chai";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { type Lab, run, startLab } from "../lab";
import { kubectlPath } from "../lab/lab";
import { Run } from "../lab/pulumi/driver/run";

const consumer = (name: string) => join(process.env.KUBESTEAD_CONSUMERS!, name);
const inConsumer = (name: string, command: string, ...args: string[]) =>
  execFileSync(command, args, { cwd: consumer(name), encoding: "utf8" });

// Compiled with the example's own test: each line that is marked must fail to type-check.
const MISUSE = `
import { ClusterComponent, ControlPlane, WorkerTemplate } from "kubestead";
const site = { proxmox: { endpoint: "pve", hosts: ["pve"] }, image: { template: 9000 } };
export function misuse(): void {
  // @ts-expect-error
  new ClusterComponent("a", { ...site, controlPlane: { memroy: 4096 } });
  const servers = new ControlPlane("b", { ...site, controlPlane: { memory: "4G" } });
  // @ts-expect-error
  servers.membership;
  // @ts-expect-error
  new ClusterComponent("c", { ...site, name: servers.apiEndpoint });
  new WorkerTemplate("d", { ...site, kubernetes: { join: { endpoint: servers.apiEndpoint, token: servers.nodeToken } } });
}
`;

const WITH_TRANSFORM = `
import { appendFileSync } from "node:fs";
import { ClusterComponent, stackConfig } from "kubestead";
new ClusterComponent("home", stackConfig(), {
  transforms: [({ type, name }) => void appendFileSync("seen.txt", type + " " + name + "\\n")],
});
`;

describe("the installed package", () => {
  it("holds the same files from a tarball as from git, and shares the consumer's Pulumi", () => {
    inConsumer(
      "packed",
      "diff",
      "-r",
      "node_modules/kubestead/dist",
      `${consumer("from-git")}/node_modules/kubestead/dist`,
    );
    for (const name of ["packed", "from-git"]) {
      expect(existsSync(join(consumer(name), "node_modules/kubestead/dist/components/distribution/k3s/node.sh"))).to.be
        .true;
      expect(inConsumer(name, "find", "node_modules", "-path", "*/@pulumi/pulumi", "-prune").trim()).to.equal(
        "node_modules/@pulumi/pulumi",
      );
    }
  });

  it("type-checks, and passes the example's mock test", () => {
    writeFileSync(join(consumer("packed"), "misuse.ts"), MISUSE);
    expect(inConsumer("packed", "npm", "test")).to.match(/pass 1\n/);
  });

  describe("in the lab", () => {
    let lab: Lab;
    before(async () => (lab = await startLab()));
    after(() => lab?.stop());

    /** The CLI, run in the consumer's own folder with the lab's london-a settings. */
    async function pulumiIn(name: string, settings = {}) {
      const stack = await lab.stack({ settings });
      const file = readFileSync(join(stack.directory, "Pulumi.london-a.yaml"), "utf8");
      writeFileSync(join(consumer(name), "Pulumi.london-a.yaml"), file.replace(/^ {2}kubestead:/gm, "  platform:"));
      const { TSX_TSCONFIG_PATH, PATH, ...env } = stack.env;
      const options = { cwd: consumer(name), env: { ...env, PATH: [PATH, dirname(kubectlPath())].join(delimiter) } };
      const pulumi = (...args: string[]) => new Run(args, options).orThrow();
      await pulumi("stack", "init", "london-a");
      const bin = join(consumer(name), "node_modules/.bin/kubestead");
      return { pulumi, options, kubestead: (...args: string[]) => run(bin, args, options) };
    }

    it("lets a transform reach every child", async () => {
      writeFileSync(join(consumer("from-git"), "index.ts"), WITH_TRANSFORM);
      const { pulumi } = await pulumiIn("from-git", { "workers.general.count": 1 });
      const { changes } = await pulumi("preview");
      const made = changes
        .filter(({ type }) => type !== "pulumi:pulumi:Stack")
        .map(({ type, name }) => `${type} ${name}`);
      expect(made.filter((resource) => resource.includes("VmLegacy"))).to.have.length(3);
      expect(readFileSync(join(consumer("from-git"), "seen.txt"), "utf8").split("\n")).to.include.members(made);
    });

    let packed: Awaited<ReturnType<typeof pulumiIn>>;

    it("brings a cluster up, and passes its kubeconfig on", async () => {
      const { pulumi } = (packed = await pulumiIn("packed"));
      await pulumi("up", "--yes", "--skip-preview");
      const { kubeconfig, created } = JSON.parse((await pulumi("stack", "output", "--json", "--show-secrets")).stdout);
      expect(created).to.equal("namespace/apps");
      expect((await lab.kubectl(kubeconfig, "get", "nodes")).stdout).to.match(/london-a-server-0 +Ready/);
    });

    it("has the command, which finds that cluster", async () => {
      for (const [args, printed] of [
        [["init", "--help"], /--endpoint/],
        [["snapshot", "save"], /london-a-server-0/],
        [["snapshot", "download", "--output", "latest"], /latest/],
        [["status"], /^london-a-server-0 .* Ready/m],
        [["verify", "--no-clone"], /^Nodes +ok/m],
        [["kubeconfig"], /london-a\.kubeconfig/],
        [["ssh", "london-a-server-0", "--", "hostname"], /^london-a-server-0$/m],
        [["logs", "london-a-server-0"], /the journal of/],
      ] as const) {
        const { code, stdout, stderr } = await packed.kubestead(...args);
        expect(code, stdout + stderr).to.equal(0);
        expect(stdout).to.match(printed);
      }
    });

    it("is refreshed and destroyed from another folder, with no program and no tsx of its own", async () => {
      const { pulumi, options } = packed;
      await pulumi("config", "set", "--path", "controlPlane.protect", "false");
      await pulumi("up", "--yes", "--skip-preview");
      renameSync(options.cwd, (options.cwd = consumer("moved")));
      renameSync(join(options.cwd, "node_modules/tsx"), join(options.cwd, "tsx"));
      await pulumi("stack", "select", "london-a");
      await pulumi("refresh", "--yes", "--skip-preview");
      await pulumi("destroy", "--yes", "--skip-preview");
      expect(lab.proxmox.vms).to.eql([]);
    });
  });
});
