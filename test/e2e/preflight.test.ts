// What the preflight finds on the Proxmox double. No guest boots. A few cases go through `pulumi`; the rest call it.
import { expect } from "chai";
import { type ChildProcess, spawn } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { generatePrivateKey } from "sshpk";
import { ownershipTag } from "../../components/hypervisor/proxmox/api/ownership";
import { rolePrivileges } from "../../components/hypervisor/proxmox/needs";
import { preflight } from "../../components/hypervisor/proxmox/preflight";
import { checkSettings } from "../../components/resources/read-settings";
import { NO_ALLOWANCES } from "../../components/settings/allowances";
import { describeProblem } from "../../components/settings/problems";
import { type Lab, run, scratchDirectory, type StackOptions, startLab, waitFor } from "../lab";
import { must } from "../lab/process";

describe("the preflight", () => {
  const environment = { ...process.env };
  const otherKey = generatePrivateKey("ed25519");
  const otherHostKey = otherKey.toPublic().toString("ssh").split(" ", 2).join(" ");
  const knownHosts = (home = process.env.HOME!) => join(home, ".ssh/known_hosts");
  const grant = (privileges: string[]) =>
    lab.proxmox.pvesh("PUT", "/access/roles/Kubestead", { privs: privileges.join() });
  let lab: Lab;

  /** The findings for sound settings with these changes, one line each. */
  async function findings(proxmox: object = {}, rest: object = {}, allowances = NO_ALLOWANCES) {
    const { apiToken, ssh } = lab.proxmox;
    const sound = { endpoint: "london-a", hosts: ["london-a"], apiToken, ssh: { privateKey: ssh.privateKey } };
    const args = {
      proxmox: { ...sound, ...proxmox },
      network: { subnet: "192.168.100.0/24", gateway: "192.168.100.1" },
      image: { url: lab.mirror.imageUrl },
      kubernetes: { version: "v1.34.3+k3s1" },
      controlPlane: { address: "192.168.100.10", vmId: 8000 },
      ...rest,
    };
    const { settings, problems } = checkSettings(args, "test");
    expect(problems.filter(({ warning }) => !warning)).to.eql([]);
    const found = await preflight(settings, "0000", { placement: {}, allowances });
    return found.map((problem) => `${problem.warning ? "warning: " : ""}${describeProblem(problem)}`).join("\n");
  }

  before(async () => {
    const hosts = { hosts: ["london-a", "london-b"], offline: ["london-b"] };
    lab = await startLab({ ...hosts, memoryGiB: 16, storageGiB: 64, allocationMs: 0, vnets: { k8s: "lan" } });
    await lab.proxmox.addStranger(9000);
    await lab.proxmox.addTemplate("packer", { id: 500, name: "debian-packer" });
  });

  beforeEach(() => {
    Object.assign(process.env, { HOME: scratchDirectory("home"), SSL_CERT_FILE: lab.proxmox.caFile });
  });

  afterEach(async () => {
    for (const name of ["SSL_CERT_FILE", "SSL_CERT_DIR", "SSH_AUTH_SOCK"]) delete process.env[name];
    Object.assign(process.env, environment);
    Object.assign(lab.proxmox.faults, { reportedVersion: undefined, noQuorum: false, nameservers: undefined });
    await grant(rolePrivileges(9));
  });

  after(() => lab?.stop());

  it("finds nothing in sound settings", async () => {
    expect(await findings()).to.equal("");
  });

  it("keeps a Service's address off the hosts, and volumes on a storage that the plugin can use", async () => {
    expect(await findings({}, { loadBalancer: { addresses: "192.168.100.2-192.168.100.5" } })).to.include(
      "192.168.100.2 is the address of the Proxmox host london-a",
    );
    await lab.proxmox.addTemplate("packer", { id: 510, name: "old-controller", config: { scsihw: "lsi" } });
    expect(await findings({}, { volumes: { datastores: "tank" }, image: { template: "old-controller" } }))
      .to.include('volumes.datastores is "tank": no host has such a storage for disks')
      .and.include("set that under Hardware for the template old-controller")
      .and.include("grant that to make the CSI plugin's user");
    await lab.proxmox.pvesh("DELETE", "/nodes/london-a/qemu/510");
  });

  it("checks a pool's own image, storage, bridges and MTU", async () => {
    const networks = [{ bridge: "vmbr5" }, { bridge: "vmbr0", vlan: 5, mtu: 9000 }];
    const pool = { image: { template: "ubuntu" }, diskDatastore: "tank", bridge: "vmbr4", networks };
    expect(await findings({}, { workers: { pool } }))
      .to.include('workers.pool.image.template is "ubuntu": there is no such template')
      .and.include('workers.pool.diskDatastore is "tank": london-a has no such storage')
      .and.include('workers.pool.bridge is "vmbr4": london-a has no such bridge')
      .and.include('workers.pool.networks[0].bridge is "vmbr5"')
      .and.include("its MTU on london-a is 1500");
  });

  it("reports every error and warning in one preview, each with its fix, and changes nothing", async () => {
    lab.proxmox.faults.reportedVersion = "8.3.5";
    await grant(rolePrivileges(9).filter((privilege) => privilege !== "VM.Clone"));
    const stack = await lab.stack({
      settings: {
        proxmox: { hosts: ["london-a", "london-b", "paris"], snippetDatastore: "files", bridge: "vmbr7" },
        image: { url: undefined, template: "debian" },
        "proxmox.insecure": true,
        controlPlane: { memory: "32G", disk: "100G" },
      },
      secrets: { "proxmox.ssh.password": "not the password" },
    });
    const { code, text } = await stack.preview();
    expect(code).to.not.equal(0);
    const report = text.slice(text.indexOf("Diagnostics:"));
    for (const line of [
      /- proxmox.endpoint .* runs Proxmox VE 8.3.5; .* upgrade the host/,
      /- proxmox.hosts is "paris": there is no such host; Proxmox has london-a, london-b/,
      /- proxmox.hosts is "london-b": that host is down; start it, or list it under maintenance.hosts/,
      /- proxmox.snippetDatastore is "files": london-a has no such storage for files; it has local$/m,
      /- proxmox.bridge is "vmbr7": london-a has no such bridge; it has vmbr0/,
      /- image.template is "debian": there is no such template; this token sees debian-packer \(500\)/,
      /- controlPlane.vmId is 9000: stranger on london-a holds it.*choose a free id/,
      /- proxmox.apiToken: it lacks .*VM.Clone on \/vms; grant the role/,
      /- proxmox.ssh: london-a refuses the SSH login as root; check proxmox.ssh.password/,
      /warning: proxmox.insecure is true: .*proxmox.ca/,
      /warning: .* want 32.0 GiB of memory, and 14.0 GiB is free; lower memory/,
      /warning: proxmox.diskDatastore .* GiB is free; lower disk/,
    ]) {
      expect(report).to.match(line);
    }
    expect(report.split("cannot run these settings")).to.have.length(2);
    expect(text).to.not.match(/^\s+at .*:\d+/m);
    expect(lab.proxmox.requests.filter(({ method }) => method !== "GET")).to.eql([]);
  });

  it("warns of a subnet that is not the bridge's, and of a newer Proxmox", async () => {
    lab.proxmox.faults.reportedVersion = "10.0.1";
    const network = { subnet: "192.168.7.0/24", gateway: "192.168.7.1" };
    const [version, subnet, ...more] = (
      await findings({}, { network, controlPlane: { address: "192.168.7.10" } })
    ).split("\n");
    expect(version).to.match(/^warning: proxmox.endpoint .* runs Proxmox VE 10.0.1/);
    expect(subnet).to.match(/^warning: network.subnet .* vmbr0 on london-a is in 192.168.100.0\/24; use that subnet/);
    expect(more).to.eql([]);
  });

  it("refuses a datastore of the wrong kind, and a PCI mapping that a host lacks", async () => {
    const workers = { gpu: { pci: ["gpu"] } };
    expect(await findings({ diskDatastore: "local", imageDatastore: "local-lvm" }, { workers }))
      .to.match(/diskDatastore is "local": london-a has no such storage for disks; it has local-lvm/)
      .and.match(/imageDatastore is "local-lvm": london-a has no such storage for files; it has local/)
      .and.match(/workers.gpu.pci is "gpu": london-a has no such mapping; add it/);
  });

  it("misses each privilege of the documented role in some setting", async () => {
    const cloning = { image: { template: "debian-packer" }, workers: { gpu: { pci: ["gpu"] } } };
    for (const privilege of rolePrivileges(9)) {
      await grant(rolePrivileges(9).filter((other) => other !== privilege));
      const found = [
        await findings({ ssh: false, pool: "k8s" }),
        await findings({ ssh: false, hosts: ["london-a", "london-b"] }, cloning),
      ];
      expect(found.join("\n")).to.include(`it lacks ${privilege} on /`);
    }
  });

  it("finds a taken id even when the token cannot see the VM", async () => {
    await grant(rolePrivileges(9).filter((privilege) => privilege !== "VM.Audit"));
    expect(await findings({}, { controlPlane: { address: "192.168.100.10", vmId: 9000 } })).to.include(
      "controlPlane.vmId is 9000: a VM that this token cannot see holds it",
    );
  });

  describe("of what can only fail", () => {
    const existing = { address: "192.168.100.10", vmId: 8600 };
    const released = { ...NO_ALLOWANCES, narrowAutoscalerToken: true, unreachableDns: true };
    before(() => {
      const description = ownershipTag("0000", { key: "server-0", vmId: 8600 });
      return lab.proxmox.addStranger(8600, { config: { description, memory: 4096, scsi0: "local-lvm:32" } });
    });
    after(() => lab.proxmox.deleteByHand(8600));

    it("refuses a Proxmox host's address, listed or not, and only warns a released stack that has it", async () => {
      const floating = (apiAddress: string) => ({
        controlPlane: existing,
        kubernetes: { version: "v1.34.3", apiAddress },
      });
      expect(await findings({}, floating("192.168.100.2"))).to.match(
        /^kubernetes.apiAddress: .* Proxmox host london-a/,
      );
      expect(await findings({}, floating("192.168.100.3/24"), released)).to.match(/^kubernetes.apiAddress: .*london-b/);
      expect(await findings({}, floating("192.168.100.2"), { ...released, apiAddress: "192.168.100.2" })).to.match(
        /^warning: kub/,
      );
      expect(await findings({}, { controlPlane: { address: "192.168.100.2" } })).to.match(
        /^controlPlane.address: .*london-a, and/m,
      );
    });

    it("refuses more CPUs than the host has, also on a live server", async () => {
      expect(await findings({}, { controlPlane: { ...existing, cores: 32 } })).to.equal("");
      for (const size of [{ cores: 42 }, { cores: 20, sockets: 2 }])
        expect(await findings({}, { controlPlane: { ...existing, ...size } })).to.match(
          /^controlPlane.cores is .* has 32 CPUs/,
        );
    });

    it("warns when a live server's disk or memory would outgrow the host", async () => {
      expect(await findings({}, { controlPlane: { ...existing, disk: "3200G", memory: "64G" } }))
        .to.match(/^warning: .* want 60.0 GiB of memory/m)
        .and.match(/^warning: .* may grow by 3168 GiB.*controlPlane.disk/m);
    });

    it("refuses a PCI mapping that a live server's host lacks", async () => {
      expect(await findings({}, { controlPlane: { ...existing, pci: ["gpu"] } })).to.match(
        /^controlPlane.pci is "gpu"/,
      );
    });

    it("refuses a name server that only the host reaches, unless network.dns replaces it", async () => {
      for (const nameservers of [["127.0.0.1"], ["100.100.100.100"], []]) {
        lab.proxmox.faults.nameservers = nameservers;
        expect(await findings()).to.match(/^network.dns: guests inherit the DNS of london-a/m);
      }
      expect(await findings({}, {}, released)).to.match(/^warning: network.dns/m);
      expect(await findings({}, { controlPlane: existing })).to.match(/^warning: network.dns/);
      const network = { subnet: "192.168.100.0/24", gateway: "192.168.100.1", dns: "192.168.100.1" };
      expect(await findings({}, { network })).to.not.include("network.dns");
    });

    it("refuses to make a machine without quorum, and otherwise warns", async () => {
      lab.proxmox.faults.noQuorum = true;
      expect(await findings()).to.match(/^proxmox: .* no quorum/m);
      expect(await findings({}, { controlPlane: existing })).to.match(/^warning: proxmox: .* no quorum/);
    });

    it("looks for a vnet's privilege under its zone", async () => {
      expect(await findings({ bridge: "k8s" }, { controlPlane: existing })).to.equal("");
      await grant([...rolePrivileges(9).filter((privilege) => privilege !== "SDN.Use"), "SDN.Audit"]);
      expect(await findings({ bridge: "k8s" })).to.match(
        /^proxmox.apiToken: it lacks SDN.Use on \/sdn\/zones\/lan\/k8s/m,
      );
    });

    it("asks for the privilege on a custom CPU model from 9.1.13 on", async () => {
      await grant(rolePrivileges(9).filter((privilege) => privilege !== "Mapping.Use"));
      const custom = { controlPlane: { ...existing, cpuType: "custom-lean" } };
      expect(await findings({}, custom)).to.match(/^proxmox.apiToken: it lacks Mapping.Use on \/mapping\/cpu\/lean/);
      lab.proxmox.faults.reportedVersion = "9.1.2";
      expect(await findings({}, custom)).to.equal("");
    });

    it("refuses a template with a hook script", async () => {
      await lab.proxmox.addTemplate("packer", {
        id: 501,
        name: "hooked",
        config: { hookscript: "local:snippets/hook" },
      });
      expect(await findings({}, { image: { template: "hooked" } })).to.include("qm set 501 --delete hookscript");
      await lab.proxmox.deleteByHand(501);
    });

    it("refuses an SSH agent's socket at which nobody listens", async () => {
      process.env.SSH_AUTH_SOCK = join(process.env.HOME!, "agent");
      expect(await findings()).to.match(/^SSH_AUTH_SOCK: no SSH agent answers/m);
    });
  });

  describe("trusts", () => {
    const folderWithCa = () => {
      const folder = scratchDirectory("certificates");
      copyFileSync(lab.proxmox.caFile, join(folder, "proxmox.pem"));
      return folder;
    };

    it("a CA in SSL_CERT_DIR, whatever SSL_CERT_FILE names", async () => {
      process.env.SSL_CERT_DIR = `/nowhere:${folderWithCa()}`;
      for (const file of ["", "/etc/ssl/certs/ca-certificates.crt", "/nowhere/ca.pem"]) {
        process.env.SSL_CERT_FILE = file;
        expect(await findings()).to.equal("");
      }
    });

    it("a CA in the system's store, through a whole `up`", async () => {
      const settings = { name: "trusting", controlPlane: undefined, workerTemplate: { vmId: 7100, join: false } };
      const stack = await lab.stack({ settings, env: { SSL_CERT_FILE: undefined } });
      // The lab has a mount namespace of its own.
      must("mount", "--bind", folderWithCa(), "/etc/ssl/certs");
      try {
        await stack.up("--skip-preview").orThrow();
        await stack.destroy("--skip-preview").orThrow();
      } finally {
        must("umount", "/etc/ssl/certs");
      }
    });
  });

  describe("names the fix when it cannot reach the API:", () => {
    it("a name that does not resolve", async () => {
      expect(await findings({ endpoint: "nowhere.lab" })).to.match(/^proxmox.endpoint: .*not resolve; add it to DNS/);
    });

    it("a closed port", async () => {
      expect(await findings({ endpoint: "london-a:8007" })).to.match(/^proxmox.endpoint: .*check the port/);
    });

    it("a CA that is not trusted, with no token sent", async () => {
      const requests = lab.proxmox.requests.length;
      delete process.env.SSL_CERT_FILE;
      expect(await findings()).to.match(/^proxmox.endpoint: .*not trusted.*pve-root-ca.pem.*proxmox.ca/);
      process.env.SSL_CERT_FILE = join(process.env.HOME!, "missing.pem");
      expect(await findings()).to.include("SSL_CERT_FILE names no file");
      expect(lab.proxmox.requests).to.have.length(requests);
    });

    it("a wrong token, which it does not quote", async () => {
      const secret = "01234567-89ab-cdef-0123-456789abcdef";
      expect(await findings({ apiToken: `kubestead@pve!pulumi=${secret}` }))
        .to.match(/^proxmox.apiToken: Proxmox refuses the API token; check its id, secret and expiry/)
        .and.not.include(secret);
    });
  });

  describe("of the SSH login", () => {
    const pinning = (hostKey: string) => ({
      ssh: { privateKey: lab.proxmox.ssh.privateKey, hosts: { "london-a": { hostKey } } },
    });
    let agent: ChildProcess | undefined;

    async function startAgent(privateKey?: string) {
      const directory = scratchDirectory("agent");
      const socket = join(directory, "socket");
      agent = spawn("ssh-agent", ["-D", "-a", socket], { stdio: "ignore" });
      await waitFor("the agent", () => existsSync(socket), { intervalMs: 20 });
      process.env.SSH_AUTH_SOCK = socket;
      if (privateKey) {
        writeFileSync(join(directory, "key"), privateKey, { mode: 0o600 });
        expect((await run("ssh-add", [join(directory, "key")])).code).to.equal(0);
      }
      return socket;
    }

    /** A plain template needs a snippet, so the plugin logs in too, and boots nothing. */
    function templateStack(name: string, vmId: number, { settings, ...options }: StackOptions) {
      const plain = { name, controlPlane: undefined, workerTemplate: { vmId, join: false } };
      return lab.stack({ ...options, settings: { ...plain, ...settings } });
    }

    const hasSnippet = (name: string) => lab.proxmox.files().some(({ id }) => id.includes(`snippets/${name}-`));

    afterEach(() => agent?.kill());

    it("names a missing agent, an empty one, a wrong key and a closed port", async () => {
      expect(await findings({ ssh: {} })).to.match(/^proxmox.ssh: there is no SSH agent; start one, or set/);
      await startAgent();
      expect(await findings({ ssh: {} })).to.match(/^proxmox.ssh: .*refuses.*ssh-copy-id root@192.168.100.2/);
      expect(await findings({ ssh: { privateKey: otherKey.toString("openssh") } })).to.match(
        /refuses.*authorized_keys/,
      );
      expect(await findings({ ssh: { hosts: { "london-a": { port: 2222 } } } })).to.match(
        /^proxmox.ssh.hosts.london-a.address: SSH to london-a port 2222 fails .*give the address and port/,
      );
    });

    it("only warns in a run that makes no machine", async () => {
      const controlPlane = { address: "192.168.100.10", vmId: 8500 };
      await lab.proxmox.addStranger(8500, {
        config: { description: ownershipTag("0000", { key: "server-0", vmId: 8500 }) },
      });
      expect(await findings({ ssh: {} }, { controlPlane })).to.match(/^warning: proxmox.ssh: there is no SSH agent/m);
    });

    it("refuses a wrong pinned key, and does not remember it", async () => {
      expect(await findings(pinning(otherHostKey))).to.match(
        /^proxmox.ssh.hosts.london-a.hostKey: 192.168.100.2 shows another host key than the pinned one; compare/,
      );
      expect(await findings(pinning(lab.proxmox.ssh.hostKey))).to.equal("");
      expect(readFileSync(knownHosts(), "utf8").trim()).to.equal(`192.168.100.2 ${lab.proxmox.ssh.hostKey}`);
    });

    it("refuses a host whose key is not the one in known_hosts, hashed or not", async () => {
      mkdirSync(join(process.env.HOME!, ".ssh"));
      writeFileSync(knownHosts(), `192.168.100.2 ${otherHostKey}\n`);
      expect(await findings()).to.include("ssh-keygen -R '192.168.100.2'");
      expect((await run("ssh-keygen", ["-H", "-f", knownHosts()])).code).to.equal(0);
      expect(await findings()).to.include("ssh-keygen -R '192.168.100.2'");
      expect(await findings(pinning(lab.proxmox.ssh.hostKey))).to.include("known_hosts has an older key");
    });

    it("holds it to the key that known_hosts has under its name, before any password is sent", async () => {
      mkdirSync(join(process.env.HOME!, ".ssh"));
      writeFileSync(knownHosts(), `london-a ${otherHostKey}\n`);
      expect(await findings({ ssh: { password: lab.proxmox.ssh.password } })).to.include("ssh-keygen -R 'london-a'");
    });

    it("uploads by password, with a pinned host key and an empty home", async () => {
      const { password, hostKey } = lab.proxmox.ssh;
      const stack = await templateStack("by-password", 7000, {
        settings: { "proxmox.ssh.hosts.london-a.hostKey": hostKey },
        secrets: { "proxmox.ssh.password": password },
      });
      expect(existsSync(knownHosts(stack.env.HOME))).to.equal(false);
      const { text } = await stack.up("--skip-preview").orThrow();
      expect(hasSnippet("by-password")).to.equal(true);
      expect(readFileSync(knownHosts(stack.env.HOME), "utf8").trim()).to.equal(`192.168.100.2 ${hostKey}`);
      expect(text + (await stack.state())).to.not.include(password);
    });

    it("uploads by agent, with the token in the environment", async () => {
      const SSH_AUTH_SOCK = await startAgent(lab.proxmox.ssh.privateKey);
      const env = { SSH_AUTH_SOCK, PROXMOX_VE_API_TOKEN: lab.proxmox.apiToken };
      const stack = await templateStack("by-agent", 7001, { env });
      for (const path of ["proxmox.ssh", "proxmox.apiToken"]) stack.set(path, undefined);
      const { text } = await stack.up("--skip-preview").orThrow();
      expect(hasSnippet("by-agent")).to.equal(true);
      expect(text + (await stack.state())).to.not.include(lab.proxmox.apiToken.split("=")[1]);
    });
  });
});
