// Runs the commands of docs/getting-started.md as they stand. run.sh has run those of its first step, which need a registry.
import { expect } from "chai";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { type Lab, projectRoot, run, Stack, startLab, versions } from "../lab";
import { kubectlPath } from "../lab/lab";
import { S3 } from "../lab/s3";
import { atTerminal } from "../lab/terminal";
import { withBucket } from "../recovery/apps";
import { SHOP } from "../service/shop";

function blocksOf(language: string, name = "getting-started") {
  const page = readFileSync(join(projectRoot, `docs/${name}.md`), "utf8");
  return [...page.matchAll(new RegExp(`^ *\`\`\`${language}\n(.*?)^ *\`\`\``, "gms"))].map(([, text]) => text);
}

const [, INIT, UP, APP, OPEN, DRILL, ...further] = blocksOf("sh");
const PASSPHRASE = "a passphrase of four";

for (const source of ["packed", "from-git"]) {
  describe(`getting started, ${source}`, () => {
    let cwd = join(process.env.KUBESTEAD_CONSUMERS!, `new-${source}`);
    let lab: Lab, env: NodeJS.ProcessEnv;
    withBucket();

    async function shell(script: string, typed = "") {
      const withInput = `exec <<<"$1"; ${script}`;
      const { code, stdout, stderr } = await run("bash", ["-eo", "pipefail", "-c", withInput, "-", typed], {
        cwd,
        env,
      });
      expect(code, stdout + stderr).to.equal(0);
      return stdout + stderr;
    }

    const logIn = (): [string, string][] => [
      ["or none if you have one [root]", ""],
      ["Is it the same?", "y"],
      ["Password of root@london-a", lab.proxmox.ssh.password],
      ["Go on?", "y"],
    ];

    before(async () => {
      lab = await startLab();
      const { TSX_TSCONFIG_PATH, PULUMI_BACKEND_URL, PULUMI_CONFIG_PASSPHRASE, ...bare } = (await Stack.create()).env;
      const PATH = [bare.PATH, dirname(kubectlPath())].join(delimiter);
      env = { ...bare, PATH, PULUMI_SKIP_CONFIRMATIONS: "true", AWS_EC2_METADATA_DISABLED: "true" };
    });
    after(() => lab?.stop());

    it("has a version, and a README whose links lead somewhere", async () => {
      expect(further).to.eql([]);
      expect(await shell("npx kubestead --version")).to.match(/^\d+\.\d+\.\d+\n$/);
      const installed = join(cwd, "node_modules/kubestead");
      const links = [...readFileSync(join(installed, "README.md"), "utf8").matchAll(/]\((?!https:)([^)#]+)/g)];
      expect(links).to.not.be.empty;
      expect(links.map(([, path]) => path).filter((path) => !existsSync(join(installed, path)))).to.eql([]);
    });

    it("makes a project from the host's login alone, whose first preview has no warning", async () => {
      const { code, shown } = await atTerminal(`echo ready; ${INIT}`, { cwd, env }, [
        ["ready", PASSPHRASE],
        ["Name of the stack [home]", ""],
        ["Address of Proxmox", "london-a"],
        ...logIn(),
        ...["Hosts", "Storage for disks", "Storage for files", "Bridge", "Subnet", "Gateway"].map(
          (prompt): [string, string] => [prompt, ""],
        ),
        ["Cloud image", lab.mirror.imageUrl],
        ["k3s release", versions.current],
        ...["DHCP", "Servers", "Workers", "for Services", "for volumes", "Domain"].map((prompt): [string, string] => [
          prompt,
          "",
        ]),
        ["S3 bucket", `${S3.endpoint}/${S3.bucket}`],
        ["access key id", S3.accessKey],
        ["secret access key", S3.secretKey],
        ["Who may reach", ""],
        ["Your own SSH key", ""],
        ["Go on?", "y"],
        ["state in that bucket", ""],
      ]);
      expect(code, shown).to.equal(0);
      const written = ["Pulumi.yaml", "Pulumi.home.yaml"].map((name) => readFileSync(join(cwd, name), "utf8")).join();
      for (const secret of [lab.proxmox.ssh.password, S3.secretKey]) expect(shown + written).to.not.include(secret);

      env.PULUMI_CONFIG_PASSPHRASE = PASSPHRASE;
      await shell(`pulumi config set --path kubernetes.mirror ${lab.mirror.url}/k3s`);
      expect(await shell("pulumi preview")).to.not.include("warning");
    });

    it("brings the cluster up", async () => {
      expect((await shell(UP)).match(/^home-\S+ +Ready/gm)).to.have.length(3);
    });

    it("serves the app over HTTPS with the printed CA", async () => {
      // The lab's own app stands in for Grafana, and takes its values.
      const chart = blocksOf("yaml")[0].replace(/(repo|chart|version): .*/g, (_, key) => `${key}: ${SHOP[key]}`);
      appendFileSync(join(cwd, "Pulumi.home.yaml"), chart.replace(/^(?=.)/gm, "  "));
      await shell(APP, "the admin's password");
      expect(await shell(OPEN)).to.include("healthy");
    });

    it("has its volume in the bucket", async () => {
      expect(await shell(DRILL)).to.match(/^grafana\/grafana .*vm-\d+-pvc-/m);
      expect(await shell("npx kubestead backup list --json")).to.include("grafana/grafana");
    });

    if (source === "packed")
      it("comes back on a new host from git, the passphrase and the bucket, as docs/recovery.md has it", async () => {
        const orders = OPEN.replace("api/health", "cgi-bin/orders");
        await shell(`${orders.trim()}/tea; npx kubestead backup now`);
        await shell("git init; git add --all; git -c user.name=test -c user.email=test@example.com commit -m first");
        await shell(`git clone . ${cwd}-clone; mv node_modules ${cwd}-clone; rm -f ~/.ssh/known_hosts`);
        cwd += "-clone";
        await lab.loseSite();

        const [logins, restore] = blocksOf("sh", "recovery").filter((it) => /config rm|restoreFrom latest/.test(it));
        const { code, shown } = await atTerminal(logins, { cwd, env }, [
          ["Name of the stack [home]", ""],
          ...logIn(),
          ["Go on?", "y"],
        ]);
        expect(code, shown).to.equal(0);
        await shell(restore);
        expect(await shell(orders)).to.include("hello: tea");
        await shell("npx kubestead verify --no-clone");
      });
  });
}
