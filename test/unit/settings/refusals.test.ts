import { expect } from "chai";
import fc from "fast-check";
import { catalog } from "../../../components/settings/catalog";
import { describeProblems } from "../../../components/settings/problems";
import { API_TOKEN } from "../stack-file";
import { accepted, errorsOf, HASH, KEY1, KEY2, PRIVATE_KEY, UUID } from "./check";

const file = (more: object) => [{ path: "/etc/a", content: "a", ...more }];

/** The message opens with the path, and holds the fix. */
const REFUSED: [path: string, value: unknown, fix: string][] = [
  ["controlPlane.memroy", 4096, "did you mean memory?"],
  ["controlPlane.memroy", null, "did you mean memory?"],
  ["controlPlane.ram", 4096, "did you mean memory?"],
  ["controlPlane.cpus", 2, "did you mean cores?"],
  ["controlPlane.ip", "192.168.100.9", "did you mean address?"],
  ["controlPlane.vm_id", 9000, "did you mean vmId?"],
  ["controlPlane.diskSize", 32, "did you mean disk?"],
  ["controlPlane.colour", "red", "the keys here are count, address"],
  ["controlplane", {}, "did you mean controlPlane?"],
  ["proxmox.token", "x", "did you mean apiToken?"],
  ["guest.files", file({ permissions: "0600" }), "did you mean mode?"],
  ["workers.general", { "count:3": null }, "a space after the colon"],
  ["workers.general", null, "names a pool"],
  ["workers.count", 3, "names a pool"],
  ["workers", [{ count: 3 }], "give a map"],
  ["workers.GPU_nodes", {}, "such as gpu-nodes"],
  ["workers.template", {}, "reserved"],
  ["image", "https://example.com/a.qcow2", "whose keys are url"],
  ["proxmox.endpoint", undefined, "required. The API's address"],
  ["controlPlane.memory", 4, "did you mean 4G?"],
  ["controlPlane.memory", "4,096", "such as 4096 or 4G"],
  ["controlPlane.memory", 4294967296, "a bare number is MiB"],
  ["controlPlane.memory", -1, "such as 4096 or 4G"],
  ["controlPlane.disk", 32768, "write 32768M"],
  ["controlPlane.disk", "32.5G", "such as 33G"],
  ["controlPlane.cores", 1.5, "a whole number from 1"],
  ["controlPlane.cores", "", "leave the key out"],
  ["controlPlane.cores", [2], "give one value"],
  ["controlPlane.count", 2, "odd count"],
  ["controlPlane.vmId", 99, "from 100 to"],
  ["controlPlane.address", "192.168.101.10", "an address in 192.168.100.0/24"],
  ["controlPlane.address", "192.168.100.255", "an address in 192.168.100.0/24"],
  ["controlPlane.address", "192.168.100.1", "that is the gateway"],
  ["controlPlane.address", "192.168.100.10/16", "drop the prefix length"],
  ["controlPlane.address", "192.168.100.010", "such as 192.168.100.10"],
  ["controlPlane.address", "192.168.100.10-192.168.100.12", "only the first address"],
  ["controlPlane.address", "fd00::10", "IPv6 is not supported"],
  ["workerTemplate.vmId", 9000, "london-a-server-0 (controlPlane) has it too"],
  ["workers.general", { count: 10, address: "192.168.100.250" }, "runs past the subnet"],
  ["workers.general", { count: 3, address: "192.168.100.8" }, "has it too"],
  ["workers.general", { count: 3, vmId: [200, 201] }, "list 3"],
  ["workers.general", { hosts: "london-z" }, "out of proxmox.hosts"],
  ["network.subnet", "192.168.100.0", "as in 192.168.100.0/24"],
  ["network.subnet", "192.168.100.0/255.0.255.0", "such as 192.168.100.0/24"],
  ["network.gateway", "192.168.1.1", "the router's address in 192.168.100.0/24"],
  ["network.dns", "127.0.0.53", "no other machine can reach that"],
  ["kubernetes.podCidr", "192.168.0.0/16", "overlaps the nodes' subnet"],
  ["kubernetes.serviceCidr", "10.42.128.0/20", "overlaps kubernetes.podCidr"],
  ["kubernetes.version", 1.3, "not an exact release"],
  ["kubernetes.version", "stable", "a channel moves"],
  ["kubernetes.serverConfig.disabel", "traefik", "did you mean disable?"],
  ["name", "home_lab", "such as home-lab"],
  ["name", "Büro", "such as buro"],
  ["name", "a".repeat(64), "at most 63"],
  ["proxmox.endpoint", "http://london-a:8006", "only HTTPS"],
  ["proxmox.endpoint", "https://192.168.100.010:8006", "such as https://pve:8006"],
  ["proxmox.endpoint", "https//london-a:8006", "such as https://pve:8006"],
  ["proxmox.apiToken", UUID, "the id part is missing"],
  ["proxmox.apiToken", "ci@pve!up", "the secret part is missing"],
  ["proxmox.apiToken", `ci!up=${UUID}`, "a realm"],
  ["proxmox.apiToken", API_TOKEN.slice(0, -1), "not the UUID"],
  ["proxmox.hosts", "london-a.example.com", "with no domain"],
  ["proxmox.insecure", "maybe", "true or false"],
  ["proxmox.timeouts.create", "500ms", "such as 90s"],
  ["proxmox.timeouts.create", 5, "a bare number is seconds"],
  ["proxmox.ssh.user", "root@pam", "with no realm"],
  ["proxmox.ssh.password", 1.1, "in quotes"],
  ["proxmox.ssh.privateKey", "~/.ssh/id_ed25519", "that is a path"],
  ["proxmox.ssh.privateKey", KEY1, "that is the public key"],
  ["proxmox.ssh.privateKey", PRIVATE_KEY.slice(0, 200), "the whole private key"],
  ["proxmox.ssh.hosts.london-a.address", "10.0.0.2:2222", "keys of their own"],
  ["bastion", { host: "gate", hostKey: `SHA256:${"a".repeat(43)}` }, "that is a fingerprint"],
  ["bastion", { host: "gate", hostKey: `a ${KEY1}\nb ${KEY2}` }, "one host's key"],
  ["image.checksum", "ab".repeat(16), "64 or 128 hex digits"],
  ["image.checksum", `sha512:${"ab".repeat(32)}`, "64 or 128 hex digits"],
  ["image.url", "cloud.debian.org/a.qcow2", "starts with https://"],
  ["image", { file: "~/a.qcow2" }, "only a shell expands ~"],
  ["image", { file: "components" }, "no such file"],
  ["guest.sshKeys", "~/.ssh/missing.pub", "no such file can be read"],
  ["guest.sshKeys", "C:\\Users\\me\\.ssh\\id_ed25519.pub", "no such file can be read"],
  ["guest.sshKeys", "https://github.com/someone.keys", "not fetched"],
  ["guest.sshKeys", PRIVATE_KEY, "that is a private key"],
  ["guest.sshKeys", "---- BEGIN SSH2 PUBLIC KEY ----\nAAAA", "ssh-keygen -i"],
  ["guest.sshKeys", KEY1!.slice(0, -4), "whole and on one line"],
  ["guest.sshKeys", `${KEY1!.slice(0, 50)}\n${KEY1!.slice(50)}`, "whole and on one line"],
  ["guest.sshKeys", KEY1!.replace("ed25519", "rsa"), "whole and on one line"],
  ["guest.sshKeys", `from="10.0.0.1" ${KEY1}`, "options before a key"],
  ["guest.passwordHash", "hunter2", "openssl passwd -6"],
  ["guest.commands", [{ "echo role": "worker" }], "in quotes"],
  ["guest.files", file({ mode: 420 }), "in quotes"],
  ["guest.files", file({ path: "/etc/.." }), "absolute path"],
  ["guest.files", [...file({}), ...file({})], "each file once"],
  ["guest.cloudConfig", "#cloud-config\nntp: {}", "as a map"],
  ["guest.cloudConfig", { runcmd: "reboot" }, "runcmd as a list"],
  ["controlPlane.labels", { version: 1.1 }, "in quotes"],
  ["controlPlane.labels", { example: { "com/tier": "a" } }, 'labels["example.com/tier"]'],
  ["controlPlane.labels", ["a=1", "a=2"], "two values"],
  ["controlPlane.taints", "a=b", "key=value:Effect"],
  ["controlPlane.taints", "a=1:NoSchedule,a=2:NoSchedule", "one value per effect"],
];

const allPaths = [...catalog()]
  .filter(({ path }) => !path.includes("[]"))
  .map(({ path }) => path.join(".").replaceAll("<name>", "a"));

describe("wrong settings", () => {
  for (const [path, value, fix] of REFUSED) {
    it(`${path}: ${fix}`, () => {
      const errors = errorsOf({ [path]: value });
      expect(errors, errors.join("\n")).to.have.length(1);
      expect(errors[0]).to.satisfy((line: string) => line.startsWith(path), errors[0]);
      expect(errors[0]).to.include(fix);
    });
  }

  it("says when the bad name is the stack's", () => {
    expect(errorsOf({}, "Prod_1").join()).to.match(/^name is "Prod_1": the stack's name .* such as prod-1$/);
    expect(errorsOf({ name: "prod" }, "Prod_1")).to.deep.equal([]);
  });

  it("reports no fault that only follows from another", () => {
    expect(errorsOf({ "network.subnet": "lan" })).to.have.length(1);
    expect(errorsOf({ "proxmox.hosts": undefined })).to.have.length(1);
  });

  it("answers any junk under any key with messages, not a crash", () => {
    const junk = fc.oneof(
      fc.jsonValue({ maxDepth: 2 }),
      fc.constantFrom([], {}, [[]], [null], "", 0, true, "[", "dhcp"),
    );
    const edits = fc.tuple(fc.constantFrom(...allPaths), junk);
    const property = fc.property(edits, ([path, value]) => {
      for (const line of errorsOf({ [path]: value })) expect(line).not.to.match(/Invalid input|: undefined|NaN/);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

describe("secrets in messages", () => {
  const body = PRIVATE_KEY.split("\n")[2]!;
  const pasted: [text: string, secretPart: string][] = [
    [API_TOKEN, UUID],
    [PRIVATE_KEY, body.slice(0, 30)],
    [HASH, HASH.slice(12, 40)],
    [`K10${"ab".repeat(32)}::node:hunter2`, "hunter2"],
    ["{user: root, password: hunter2}", "hunter2"],
  ];

  it("shows none, whichever key it was pasted under", () => {
    // One key per section at a time, as a fault in a section's place hides those inside it.
    const sections = [...new Set(allPaths.map((path) => path.split(".")[0]))].map((section) =>
      allPaths.filter((path) => path.split(".")[0] === section),
    );
    for (let turn = 0; sections.some((paths) => paths[turn]); turn++) {
      const paths = sections.flatMap((inSection) => inSection[turn] ?? []);
      for (const [text, secretPart] of pasted)
        expect(
          errorsOf(Object.fromEntries(paths.map((path) => [path, text]))).filter((line) => line.includes(secretPart)),
        ).to.deep.equal([]);
    }
  });

  it("shows nothing that was meant as one", () => {
    const meant = [
      { "guest.passwordHash": "hunter2" },
      { "proxmox.apiToken": { id: "hunter2", secret: "hunter2" } },
      { "proxmox.ssh": "hunter2" },
      { "proxmox.ssh": { "password:hunter2": null } },
      { "proxmox.ssh.pasword": "hunter2" },
      { "proxmox.endpoint": "https://root:hunter2@london-a:8006" },
      { "image.url": "https://example.com/a.iso?signature=hunter2" },
      { "controlPlane.backup.s3": "hunter2" },
      { "guest.files": "hunter2" },
    ];
    for (const edits of meant) {
      expect(errorsOf(edits), JSON.stringify(edits)).not.to.be.empty;
      expect(errorsOf(edits).join()).not.to.include("hunter2");
    }
  });
});

describe("limits", () => {
  const pools = (number: number, count: number) =>
    Object.fromEntries(Array.from({ length: number }, (_, index) => [`p${index}`, { count, vmId: 1e4 + index * 1e3 }]));

  it("takes 500 nodes in 50 pools", () => {
    const workers = { ...pools(50, 10), p0: { count: 9, vmId: 1e4 } };
    expect(Object.keys(accepted({ workers, "kubernetes.podCidr": "10.40.0.0/15" }).workers)).to.have.length(50);
  });

  it("refuses what lies beyond them", () => {
    expect(errorsOf({ workers: pools(51, 1) })).to.deep.equal(["workers: the limit is 50 pools"]);
    expect(errorsOf({ workers: pools(50, 500) })).to.include("workers: that makes 25001 nodes; the limit is 500");
    expect(errorsOf({ workers: pools(1, 1e9) }).join()).to.include("from 0 to 500");
    expect(errorsOf({ "guest.files": file({ content: "a".repeat(2 ** 20) }) }).join()).to.include("512 KiB");
    expect(errorsOf({ "timeouts.ready": "1".repeat(400_000) }).join()).to.include("4096 characters");
  });

  it("lists fifty problems and counts the rest", () => {
    const problems = Array.from({ length: 53 }, (_, index) => ({ path: `key${index}`, fix: "unknown key" }));
    expect(describeProblems("Mend:", problems).split("\n").slice(-2)).to.deep.equal([
      "  - key49: unknown key",
      "  and 3 more",
    ]);
  });
});
