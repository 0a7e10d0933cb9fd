import { expect } from "chai";
import { load } from "js-yaml";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { generatePrivateKey } from "sshpk";
import { type Lab, projectRoot, type Stack, startLab, type Vm, waitFor } from "../lab";
import { changesIn, type ClusterOutputs, inGuest, readyNodes } from "../lab/inspect";

const file = "examples/Pulumi.custom-template.yaml";
const example = (
  load(readFileSync(join(projectRoot, file), "utf8")) as { config: Record<string, Record<string, unknown[]>> }
).config["kubestead:guest"]!;

const passwordHash =
  "$6$a1b2c3d4$0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ./0123456789abcdefghijkl";
const commands = ["echo role: worker: yes # note", `printf '%s\\n' "$HOME" '*' > /root/é`];
const files = [
  { path: "/etc/demo/config.toml", content: `[plugins."a.b"]\n  key = '$1 $&'\nEOF\n` },
  {
    path: "/etc/demo/odd name",
    content: "\n\t# `id` \\ \r\n\u0001\u007f\u0085\u2028😀  \n\n{{ x }}",
    mode: "4750",
    owner: "ops",
  },
  { path: "/etc/issue", content: "" },
];
const newKey = () => generatePrivateKey("ed25519").toPublic().toString("ssh").split(" ", 2).join(" ");
const [oldKey, keptKey] = [newKey(), newKey()];
const mirrorsFile = "/var/lib/rancher/k3s/agent/etc/containerd/certs.d/docker.io/hosts.toml";

const read = (vm: Vm, path: string) => inGuest(vm, `cat '${path}'`);
const hashOn = async (vm: Vm) => (await inGuest(vm, "getent shadow ops")).split(":")[1];

/** A clone is done when cloud-init is, and that must have gone well. */
async function finishedClone(lab: Lab, name: string): Promise<Vm> {
  const vm = await lab.proxmox.cloneByHand(8000, name);
  const isDone = async () => (await vm.guest!.exec("test -e /run/cloud-init/result.json")).code === 0;
  await waitFor(`cloud-init on ${name}`, isDone, { timeoutMs: 600_000, intervalMs: 2000 });
  expect(JSON.parse(await read(vm, "/run/cloud-init/result.json")).v1.errors).to.eql([]);
  return vm;
}

describe(file, () => {
  let lab: Lab, stack: Stack, kubeconfig: string, server: Vm, clone: Vm, hello: string;

  before(async () => {
    lab = await startLab();
    const index = await (await fetch(`${lab.mirror.url}/apt/Packages`)).text();
    hello = `hello=${/^Package: hello\n(?:.+\n)*?Version: (.+)/m.exec(index)![1]}`;
    const guest = {
      sshKeys: [oldKey, keptKey],
      packages: [...example.packages!, hello],
      files: [...example.files!, ...files],
      commands: [...example.commands!, ...commands, "test ! -e /usr/local/bin/k3s && jq --version"],
    };
    stack = await lab.stack({
      name: "custom",
      file,
      settings: { guest },
      secrets: { "guest.passwordHash": passwordHash },
    });
    await stack.up("--skip-preview").orThrow();
    ({ kubeconfig } = await stack.outputs<ClusterOutputs>());
    server = lab.proxmox.vm(8100);
    clone = await finishedClone(lab, "clone-1");
  });
  after(() => lab?.stop());

  it("makes a template whose clone joins", async () => {
    expect(lab.proxmox.vm(8000).config).to.include({ template: 1, cores: 8, memory: "8192" });
    expect(await readyNodes(lab, kubeconfig)).to.eql(["clone-1", "custom-server-0"]);
  });

  it("brings every customisation to a fixed node and a clone, byte for byte", async () => {
    for (const vm of [server, clone]) {
      expect(await hashOn(vm)).to.equal(passwordHash);
      await inGuest(vm, "jq --version && socat -V && hello");
      for (const { path, content } of files) expect(await read(vm, path), `${vm.name} ${path}`).to.equal(content);
      expect(await inGuest(vm, "stat --format '%a %U' '/etc/demo/odd name'")).to.equal("4750 ops\n");
      expect(await inGuest(vm, "cat /var/log/kubestead/*")).to.include("\nrole: worker: yes\n");
      expect(await read(vm, "/root/é")).to.equal("/root\n*\n");
      expect(await read(vm, "/etc/k3s-release")).to.include("k3s version");
      expect(await read(vm, mirrorsFile)).to.include("https://registry.example.com");
      expect(await read(vm, "/home/ops/.ssh/authorized_keys"))
        .to.include(oldKey)
        .and.include(keptKey);
      expect(await inGuest(vm, "apt-cache policy hello")).to.match(/\*\*\* \S+ 1001/);
    }
  });

  it("changes nothing at a second up", async () => {
    expect(changesIn(await stack.up("--skip-preview").orThrow())).to.eql([]);
  });

  it("brings an edit of each to the fixed node and the next clone, and takes away what was removed", async () => {
    const newHash = passwordHash.replace("a1b2c3d4", "e5f6a7b8");
    stack.setSecret("guest.passwordHash", newHash);
    stack.set("guest.sshKeys", [keptKey]);
    stack.set("guest.packages", [hello, "tree"]);
    stack.set("guest.files", [{ path: "/etc/demo/config.toml", content: "edited" }]);
    stack.set("guest.commands", ["echo command >> /root/order"]);
    stack.set("guest.afterJoin", ["echo after >> /root/order"]);
    stack.set('kubernetes.registries.mirrors["docker.io"].endpoint', ["https://other.example.com"]);
    const edit = await stack.up("--skip-preview").orThrow();
    expect(changesIn(edit, ":VmLegacy").filter((change) => !change.startsWith("update"))).to.eql([]);
    expect(server.starts).to.equal(1);
    expect(await inGuest(server, "grep -c '^Commandline:.* hello=' /var/log/apt/history.log")).to.equal("1\n");
    expect(edit.text).to.include("installing tree").and.not.include("installing hello");

    await lab.proxmox.powerOff(clone.id);
    for (const vm of [server, await finishedClone(lab, "clone-2")]) {
      expect(await hashOn(vm)).to.equal(newHash);
      expect(await read(vm, "/home/ops/.ssh/authorized_keys"))
        .to.include(keptKey)
        .and.not.include(oldKey);
      await inGuest(vm, "tree --version");
      expect(await inGuest(vm, "ls /etc/demo; cat /etc/demo/*")).to.equal("config.toml\nedited");
      expect(await read(vm, "/etc/issue"), "the file that ours had replaced").to.include("Debian");
      expect(await read(vm, "/root/order")).to.equal("command\nafter\n");
      expect(await read(vm, mirrorsFile))
        .to.include("other.example.com")
        .and.not.include("registry.example.com");
    }
  });
});

describe(`${file} with join: false`, () => {
  let lab: Lab;
  before(async () => (lab = await startLab()));
  after(() => lab?.stop());

  it("gives a plain template and no cluster", async () => {
    const settings = { "workerTemplate.join": false, controlPlane: undefined };
    const stack = await lab.stack({ name: "plain", file, settings, secrets: { "guest.passwordHash": passwordHash } });
    await stack.up("--skip-preview").orThrow();
    expect(lab.proxmox.vms.map(({ id, template }) => ({ id, template }))).to.eql([{ id: 8000, template: true }]);
    expect(await stack.outputs()).to.not.have.any.keys("kubeconfig", "nodeToken");

    const clone = await finishedClone(lab, "plain-1");
    expect(await hashOn(clone)).to.equal(passwordHash);
    expect(await read(clone, "/etc/systemd/journald.conf.d/size.conf")).to.equal("[Journal]\nSystemMaxUse=500M\n");
    expect(await inGuest(clone, "uname -n && jq --version >&2 && test ! -e /usr/local/bin/k3s")).to.equal("plain-1\n");
  });
});
