// `npm run init` against the Proxmox double, at a terminal and by flags.
import { expect } from "chai";
import { load } from "js-yaml";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PinnedAgent } from "../../cli/init/trust";
import { callApi } from "../../components/hypervisor/proxmox/api/client";
import { type Lab, run, Stack, startLab, waitFor } from "../lab";
import { atTerminal } from "../lab/terminal";

describe("npm run init", () => {
  let lab: Lab, stack: Stack, fingerprint: string, secret: string;

  const inProject = (name: string) => join(stack.directory, name);
  const textOf = (name: string) => readFileSync(inProject(`Pulumi.${name}.yaml`), "utf8");
  const configOf = (name: string) => (load(textOf(name)) as { config: Record<string, object> }).config;

  async function init(...flags: string[]) {
    const env = { ...stack.env, PROXMOX_VE_API_TOKEN: lab.proxmox.apiToken };
    const args = ["--require", "tsx/cjs", "cli/main.ts", "init", "--endpoint", "london-a", ...flags];
    const { code, stdout, stderr } = await run("node", args, { cwd: stack.directory, env });
    expect(stdout + stderr).to.not.include(secret);
    expect(stderr).to.not.match(/^\s+at /m);
    return { code, text: stdout + stderr };
  }

  const initAtTerminal = (answers: [string, string][]) =>
    atTerminal("npm run --silent init", { cwd: stack.directory, env: stack.env }, answers);

  /** Follows the steps that init prints, up to a preview. */
  async function preview() {
    await stack
      .pulumi("config", "set", "--secret", "--path", "proxmox.ssh.password", lab.proxmox.ssh.password)
      .orThrow();
    expect((await stack.preview().orThrow()).text).to.not.include("warning");
  }

  before(async () => {
    lab = await startLab({ hosts: ["london-a", "london-b", "london-c"], offline: ["london-c"], allocationMs: 0 });
    secret = lab.proxmox.apiToken.split("=")[1]!;
    const hosts = (await lab.proxmox.pvesh("GET", "/nodes")) as { ssl_fingerprint: string }[];
    fingerprint = hosts[0]!.ssl_fingerprint;
    await lab.proxmox.addStranger(9003, { config: { ipconfig0: "ip=192.168.100.12/24,gw=192.168.100.1" } });
    stack = await Stack.create({ name: "unused" });
  });

  after(() => lab?.stop());

  it("sends no token to a certificate that has not been confirmed", async () => {
    const unconfirmed = await init("--yes");
    expect(unconfirmed.code).to.equal(1);
    expect(unconfirmed.text).to.include(fingerprint).and.include("--fingerprint");
    expect(await init("--fingerprint", "00:11")).to.include({ code: 1 });

    const declined = await initAtTerminal([
      ["Name of the stack [home]", ""],
      ["Address of Proxmox", "london-a"],
      ["or none if you have one [root]", "none"],
      ["Is it the same? [y/N]", ""],
    ]);
    expect(declined).to.include({ code: 1 });

    const endpoint = "https://london-b:8006";
    const access = { endpoint, apiToken: "a", insecure: false, agent: new PinnedAgent(endpoint, fingerprint) };
    expect(await callApi(access, "GET", "/version").catch(String)).to.include("certificate has changed");

    expect(lab.proxmox.requests).to.eql([]);
    expect(existsSync(inProject("Pulumi.home.yaml"))).to.equal(false);
  });

  it("refuses a token among its arguments, without repeating it", async () => {
    const { code, text } = await init(lab.proxmox.apiToken);
    expect(code).to.equal(1);
    expect(text).to.include("PROXMOX_VE_API_TOKEN");
  });

  it("asks at a terminal, hides the token, and writes a stack that previews", async () => {
    const { code, shown } = await initAtTerminal([
      ["Name of the stack [home]", "den"],
      ["Address of Proxmox", "http://london-a"],
      ["only HTTPS", "192.168.100.2"],
      ["or none if you have one [root]", "none"],
      ["Is it the same? [y/N]", "y"],
      ["(not shown)", lab.proxmox.apiToken],
      ["Hosts to use [london-a,london-b]", "london-b"],
      ["Storage for disks [local-lvm]", ""],
      ["Storage for files [local]", ""],
      ["Bridge [vmbr0]", ""],
      ["Subnet [192.168.100.0/24]", ""],
      ["Gateway [192.168.100.1]", ""],
      ["Cloud image [https://", ""],
      ["k3s release [v1.", ""],
      ["DHCP, or none [192.168.100.100-192.168.100.254]", "20-200"],
      ["Servers [1]", "3"],
      ["Workers [2]", ""],
      ["Addresses for Services, or none [192.168.100.", "none"],
      ["Storage for volumes, or none [none]", ""],
      ["Domain of your apps, or none [den.home.arpa]", "none"],
      ["S3 bucket", ""],
      ["SSH and the API, or none [192.168.100.0/24]", ""],
      ["Your own SSH key", ""],
    ]);
    expect(code, shown).to.equal(0);
    expect(shown).to.include(fingerprint).and.include("--path proxmox.ssh.password");
    expect(shown + textOf("den")).to.not.include(secret);

    const config = configOf("den");
    expect(config["kubestead:proxmox"]).to.deep.include({
      endpoint: "https://192.168.100.2:8006",
      hosts: ["london-b"],
      ca: readFileSync(lab.proxmox.caFile, "utf8"),
    });
    expect(config["kubestead:controlPlane"]).to.include({ count: 3, address: "192.168.100.210", vmId: 9010 });
    expect(config["kubestead:workers"]).to.nested.include({ "general.address": "192.168.100.220" });
    expect(config["kubestead:kubernetes"]).to.include({ apiAddress: "192.168.100.10" });
    await preview();
  });

  it("takes flags, keeps what the file holds, and keeps clear of addresses and ids in use", async () => {
    await stack.pulumi("stack", "init", "attic").orThrow();
    const own = `# Mine.\n${textOf("attic")}config:\n  other:key: "010" # Not kubestead's.\n  kubestead:guest:\n    user: ops\n`;
    writeFileSync(inProject("Pulumi.attic.yaml"), own);
    const { code, text } = await init("--stack", "attic", "--fingerprint", fingerprint.toLowerCase(), "--workers", "1");
    expect(code, text).to.equal(0);

    expect(textOf("attic").slice(0, own.length)).to.equal(own);
    expect(configOf("attic")).to.deep.include({
      "kubestead:network": { subnet: "192.168.100.0/24", gateway: "192.168.100.1" },
      "kubestead:controlPlane": { count: 1, address: "192.168.100.20", vmId: 9010, cores: 2, memory: 4096 },
      "kubestead:workers": { general: { count: 1, address: "192.168.100.30", vmId: 9020, cores: 2, memory: 4096 } },
    });
    await preview();
  });

  it("changes nothing in a finished file, secrets included, and refuses a flag that contradicts it", async () => {
    const flags = ["--stack", "attic", "--fingerprint", fingerprint];
    const before = configOf("attic");
    expect(await init(...flags)).to.include({ code: 0 });
    const { code, text } = await init(...flags, "--hosts", "london-b");
    expect(code).to.equal(1);
    expect(text).to.include("--hosts: Pulumi.attic.yaml already sets proxmox.hosts");
    expect(configOf("attic")).to.eql(before);
  });

  it("makes its own token from the host's login, once that host's key is confirmed", async () => {
    const flags = ["--stack", "cellar", "--login", "root", "--hosts", "london-a", "--dhcp-range", "5-100"];
    stack.env.PROXMOX_VE_SSH_PASSWORD = lab.proxmox.ssh.password;
    const unconfirmed = await init(...flags);
    expect(unconfirmed.text).to.include("no login was sent");
    const { code, text } = await init(...flags, "--host-key", /SHA256:\S+/.exec(unconfirmed.text)![0]);
    delete stack.env.PROXMOX_VE_SSH_PASSWORD;
    expect(code, text).to.equal(0);

    const token = (await stack.pulumi("config", "get", "--path", "proxmox.apiToken").orThrow()).stdout.trim();
    expect(token).to.match(/^kubestead@pve!stack-cellar-/);
    expect(text + textOf("cellar")).to.not.include(token.split("=")[1]);
    expect(configOf("cellar")).to.include.keys("kubestead:volumes", "kubestead:https", "kubestead:firewall");
    expect((await stack.preview().orThrow()).text).to.not.include("warning");
  });

  it("writes nothing when the DHCP range leaves no room", async () => {
    const { code, text } = await init("--fingerprint", fingerprint, "--dhcp-range", "5-254");
    expect(code).to.equal(1);
    expect(text).to.include("free addresses in a row outside the DHCP range");
    expect(existsSync(inProject("Pulumi.home.yaml"))).to.equal(false);
  });

  it("keeps clear of an address that only a guest's agent knows", async () => {
    await lab.proxmox.addTemplate("packer", { id: 500, name: "packer", config: { ipconfig0: "ip=dhcp" } });
    const guest = (await lab.proxmox.cloneByHand(500, "set-by-hand")).guest!;
    await waitFor("the agent", () => guest.agentRunning());
    await guest.exec("cloud-init status --wait; ip address add 192.168.100.21/24 dev eth0");
    expect(await init("--fingerprint", fingerprint)).to.include({ code: 0 });
    expect(configOf("home")["kubestead:controlPlane"]).to.include({ address: "192.168.100.30" });
  });
});
