// The main job, on one cluster: a fresh Proxmox 8.4 host, one `up`, clones that join, an edit, and a destroy.
import { expect } from "chai";
import { generatePrivateKey } from "sshpk";
import { firstBootConfig, cloneConfig } from "../../cloudinit/cloud-config";
import { PLACEHOLDER } from "../../components/hypervisor/proxmox/resources/snippet";
import { type Lab, type Result, type Stack, startLab, type Vm, waitFor } from "../lab";
import { changesIn } from "../lab/inspect";
import { leaksIn, ProcessWatch, secretsOf } from "../lab/leaks";
import { countSshConnections } from "../lab/network";

describe("one `up` on a fresh Proxmox 8.4 host", () => {
  const server = "london-a-server-0";
  const ownKey = generatePrivateKey("ed25519");
  let lab: Lab, stack: Stack, watch: ProcessWatch, first: Result, kubeconfig: string;

  const kubectl = async (...args: string[]) => {
    const { code, stdout, stderr } = await lab.kubectl(kubeconfig, ...args);
    expect(code, stderr).to.equal(0);
    return stdout.trim();
  };
  const ofNode = (name: string, path: string) => kubectl("get", "node", name, `--output=jsonpath={${path}}`);
  const onGuest = (vm: number | string, command: string) => lab.proxmox.vm(vm).guest!.exec(command);
  const contentTypes = async () =>
    ((await lab.proxmox.pvesh("GET", "/storage/local")) as { content: string }).content.split(",");
  const workerSnippet = () => {
    const id = lab.proxmox.vm(9001).option("cicustom")!.replace("vendor=", "");
    return lab.proxmox.files().find((file) => file.id === id);
  };
  const tasksEnded = () => Promise.all(lab.proxmox.tasks.map(({ done }) => done));

  before(async () => {
    lab = await startLab({ version: "8.4" });
    expect(await contentTypes()).to.have.members(["backup", "iso", "vztmpl"]);
    stack = await lab.stack({ settings: { guest: { user: "ops", sshKeys: [ownKey.toPublic().toString("ssh")] } } });
    watch = new ProcessWatch();
    first = await stack.up().orThrow();
    ({ kubeconfig } = await stack.outputs<{ kubeconfig: string }>());
  });

  after(async () => {
    watch?.stop();
    await lab?.stop();
  });

  it("ends with a Ready server, and says what the node is doing meanwhile", async () => {
    expect(await ofNode(server, '.status.conditions[?(@.type=="Ready")].status')).to.equal("True");
    for (const activity of ["waiting for cloud-init", "downloading k3s", "waiting for Ready"]) {
      expect(first.text).to.include(`${server}: ${activity}`);
    }
  });

  it("adds the content types that it needs to those that were there", async () => {
    expect(await contentTypes()).to.have.members(["backup", "iso", "vztmpl", "import", "snippets"]);
  });

  it("makes a template that never boots, with a snippet that only root can read", () => {
    expect(lab.proxmox.vm(9001)).to.include({ template: true, starts: 0 });
    expect(workerSnippet()?.mode).to.equal(0o600);
  });

  it("lets two clones join, each with its own name and machine id", async () => {
    for (const name of ["worker-1", "worker-2"]) await lab.proxmox.cloneByHand(9001, name);
    for (const name of ["worker-1", "worker-2"]) await lab.waitUntilReady(kubeconfig, name);
    const column = async (path: string) => (await kubectl("get", "nodes", `-ojsonpath={.items[*]${path}}`)).split(" ");
    expect(await column(".metadata.name")).to.have.members([server, "worker-1", "worker-2"]);
    expect(new Set(await column(".status.nodeInfo.machineID")).size).to.equal(3);
  });

  it("exports a kubeconfig that checks the server's certificate", async () => {
    expect(kubeconfig).to.include("https://192.168.100.10:6443").and.not.include("insecure");
    const { stderr } = await lab.kubectl(kubeconfig, "get", "nodes", `--certificate-authority=${lab.proxmox.caFile}`);
    expect(stderr).to.include("unknown authority");
  });

  it("runs a pod on a clone", async () => {
    const overrides = JSON.stringify({ spec: { nodeSelector: { "kubernetes.io/hostname": "worker-1" } } });
    await kubectl("run", "web", "--image=lab/web:1", `--overrides=${overrides}`);
    await kubectl("wait", "pod/web", "--for=condition=Ready", "--timeout=3m");
    expect(await kubectl("logs", "web")).to.include("hello from web");
  });

  it("lets guest.user in with guest.sshKeys, on the server and on a clone", async () => {
    for (const name of [server, "worker-1"]) {
      const address = await ofNode(name, '.status.addresses[?(@.type=="InternalIP")].address');
      const login = { address, user: "ops", privateKey: ownKey.toString("openssh") };
      const { stdout, stderr } = await lab.ssh(login, "hostname; id -un; sudo -n id -un");
      expect(stdout, stderr).to.equal(`${name}\nops\nroot\n`);
    }
  });

  it("shows no secret on the console, in state or among any process's arguments", async () => {
    const processes = watch.stop();
    const secrets = await secretsOf(stack, lab.proxmox);
    expect(leaksIn(first.text, secrets), "the console").to.eql([]);
    expect(leaksIn(await stack.state(), secrets), "the state").to.eql([]);
    expect(leaksIn(processes, secrets), "arguments").to.eql([]);

    // The search does see guests' processes, and does find what is there, in either form.
    expect(processes).to.include("bash -s").and.include("k3s agent");
    expect(leaksIn(kubeconfig, secrets)).to.eql(["kubeconfig"]);
    expect(leaksIn(workerSnippet()!.content, secrets)).to.include("nodeToken").and.not.include("serverToken");
  });

  it("renders only cloud-config that passes `cloud-init schema`", async () => {
    const check = (text: string) => {
      const encoded = Buffer.from(text).toString("base64");
      return onGuest(server, `base64 -d <<<${encoded} >/tmp/config && cloud-init schema --config-file /tmp/config`);
    };
    const hostKey = { privateKey: ownKey.toString("openssh"), publicKey: ownKey.toPublic().toString("ssh") };
    const users = { timezone: "Europe/London", packages: ["jq"], runcmd: ["true"] };
    const rendered = {
      server: lab.proxmox.vm(server).seed!.vendorData,
      clone: lab.proxmox.vm("worker-1").seed!.vendorData,
      "node on DHCP, with guest.cloudConfig": firstBootConfig({ hostKey, needsAgent: true }, users),
      "clone with guest.cloudConfig": cloneConfig("true\n", users),
      placeholder: PLACEHOLDER,
    };
    for (const [name, text] of Object.entries(rendered)) {
      const { code, stdout, stderr } = await check(text);
      expect(code, `${name}: ${stdout}${stderr}`).to.equal(0);
    }
    expect((await check("#cloud-config\nruncmd: 1\n")).code).to.equal(1);
  });

  for (const flags of [[], ["--refresh"]]) {
    it(`changes nothing in a further \`${["up", ...flags].join(" ")}\``, async () => {
      const since = lab.proxmox.requests.length;
      const connections = await countSshConnections(async () => {
        expect(changesIn(await stack.up("--skip-preview", ...flags).orThrow())).to.eql([]);
      });
      expect(connections, "SSH connections").to.equal(1);
      expect(lab.proxmox.requests.slice(since).filter(({ method }) => method !== "GET")).to.eql([]);
    });
  }

  for (const [pace, delayMs] of Object.entries({ quick: 0, slow: 5000 })) {
    it(`keeps the snippet and the server through an edit, when Proxmox's deletes are ${pace}`, async () => {
      const serverState = async () => [
        lab.proxmox.vm(server).digest,
        lab.proxmox.vm(server).starts,
        (await onGuest(server, "systemctl show --property InvocationID k3s")).stdout,
      ];
      const before = await serverState();
      lab.proxmox.faults.fileDeleteDelayMs = delayMs;
      stack.set("workerTemplate.labels", { edition: pace });
      const { changes } = await stack.up("--skip-preview").orThrow();
      await tasksEnded();

      expect(workerSnippet()?.content).to.include(`edition=${pace}`);
      expect(workerSnippet()?.mode).to.equal(0o600);
      expect(changes.filter(({ name }) => name.startsWith("cluster-server"))).to.eql([]);
      expect(await serverState()).to.eql(before);
    });
  }

  let onWantedId: Vm;

  it("then starts an old clone again, and lets a new one join with the edit", async () => {
    const bootId = () => ofNode("worker-1", ".status.nodeInfo.bootID");
    const before = await bootId();
    for (const name of ["worker-1", "worker-2"]) await lab.proxmox.powerOff(lab.proxmox.vm(name).id);
    await lab.proxmox.start(lab.proxmox.vm("worker-1").id);
    onWantedId = await lab.proxmox.cloneByHand(9001, "worker-3", { newid: 9100 });

    await waitFor("worker-1 to report its new boot", async () => (await bootId()) !== before, { intervalMs: 2000 });
    for (const name of ["worker-1", "worker-3"]) await lab.waitUntilReady(kubeconfig, name);
    expect(await ofNode("worker-3", ".metadata.labels.edition")).to.equal("slow");
  });

  it("refuses an id that a clone holds, although the clone carries our notes", async () => {
    expect(onWantedId.config.description).to.equal(lab.proxmox.vm(9001).config.description);
    for (const name of ["worker-1", "worker-3"]) await lab.proxmox.powerOff(lab.proxmox.vm(name).id);
    stack.set("workers", { extra: { vmId: 9100 } });
    const { code, text } = await stack.preview();
    stack.set("workers", undefined);
    expect(code).to.not.equal(0);
    expect(text).to.include("workers.extra.vmId is 9100: worker-3 on london-a holds it");
  });

  it("refuses a plain destroy while the server is protected, and removes nothing", async () => {
    const holdings = () => [lab.proxmox.vms.map(({ id }) => id), lab.proxmox.files().map(({ id }) => id)];
    const before = holdings();
    const { code, text } = await stack.destroy();
    expect(code).to.not.equal(0);
    expect(text).to.include("protect");
    expect(holdings()).to.eql(before);
    expect(lab.proxmox.vm(server).running).to.equal(true);
  });

  it("destroys the documented way with the server dead, leaving only the clones and the content types", async () => {
    await lab.proxmox.crashGuest(9000);
    stack.set("controlPlane.protect", false);
    const { text } = await stack.destroy("--run-program", "--skip-preview").orThrow();
    await tasksEnded();
    expect(lab.proxmox.vms.map(({ name }) => name)).to.eql(["worker-1", "worker-2", "worker-3"]);
    expect(text).to.match(/left behind.*worker-1/);
    expect(lab.proxmox.files()).to.eql([]);
    expect(await contentTypes()).to.have.members(["backup", "iso", "vztmpl", "import", "snippets"]);
  });
});
