import { expect } from "chai";
import { deployProgram, londonA } from "../mocks";
import { accepted, HASH, KEY1, KEY2, PRIVATE_KEY, UUID } from "./check";

const TOKEN = `ci@pve!up=${UUID}`;
const SUM = "ab".repeat(32);
const keys = [`${KEY1} ops@lab`, `${KEY2} card:0001`];

/** The normal form, then other ways to write it. */
const SPELLINGS: Record<string, [normal: unknown, ...others: unknown[]]> = {
  name: ["home", " home\n", "'home'", "“home”", "\ufeffhome", "ho\u200bme"],
  "guest.sshKeys": [
    keys,
    `${keys.join("\n")}\n`,
    `# laptop\r\n  ${keys[0]}\r\n\r\n${keys[1]}\r\n`,
    [`${keys[0]}\n`, keys[1], keys[0]],
    [keys[0], null, `${KEY2}\tcard:0001`, `${KEY1} same-key`],
    keys.join(" "),
    keys.join(","),
    `${keys.join("\\n")}\\n`,
    JSON.stringify(keys),
    `\ufeff"${keys[0]}"\n'${keys[1]}'`,
  ],
  "proxmox.endpoint": [
    ["https://london-a:8006"],
    "https://london-a:8006",
    "https://london-a:8006/",
    "https://london-a:8006/api2/json",
    "london-a:8006",
    "london-a",
    "HTTPS://London-A:8006/api2/json/",
    "https://london-a:8006/api2/json/version",
    "https://london-a:8006/#v1:0:=qemu%2F100:4:::::::",
    "london-a:8006#v1:0:18",
    "london-a/#v1:0:18",
  ],
  "proxmox.apiToken": [
    TOKEN,
    `${TOKEN}\n`,
    { id: "ci@pve!up", secret: UUID },
    { id: " ci@pve!up ", secret: `${UUID}\r\n` },
    `PVEAPIToken=${TOKEN}`,
    `Authorization: PVEAPIToken=${TOKEN}`,
    `'${TOKEN}'`,
    `ci@pve\\!up=${UUID}`,
    `ci@pve!up = ${UUID}`,
    `ci@pve!up\n${UUID}`,
  ],
  "proxmox.tags": [
    ["debian", "k8s"],
    "debian;k8s",
    ["K8s", "debian", "debian"],
    "k8s, debian,",
    ["debian;k8s"],
    "[debian, k8s]",
    '["k8s","debian"]',
    ["debian", "", null, "k8s"],
  ],
  "proxmox.hosts": [["london-a"], "london-a", "[london-a]", ["london-a", "london-a"]],
  "proxmox.insecure": [true, "true", "True", "yes", "on", 1, "1"],
  "proxmox.vlan": [20, "20", " 20 ", "020"],
  "proxmox.pool": [undefined, null],
  "proxmox.ssh": [false, "false", "no", 0],
  "proxmox.ssh.password": [" pass word ", " pass word \n", " pass word \r\n"],
  "proxmox.ssh.privateKey": [
    PRIVATE_KEY,
    PRIVATE_KEY.trim(),
    PRIVATE_KEY.replaceAll("\n", "\r\n"),
    PRIVATE_KEY.replaceAll("\n", "\\n"),
    PRIVATE_KEY.replaceAll("\n", " "),
    PRIVATE_KEY.replaceAll("\n", "\n    "),
    `"${PRIVATE_KEY}"`,
  ],
  "bastion.hostKey": [KEY1, `${KEY1} root@gate\n`, `# gate:22 SSH-2.0-OpenSSH_9.2\n[gate]:22 ${KEY1}\n`],
  "bastion.host": ["fd00::1", "[fd00::1]"],
  "proxmox.timeouts.create": [5400, "5400", "90m", "1h30m", "1h 30min", "1.5 hours", "90 Minutes"],
  "network.subnet": [
    "192.168.100.0/24",
    "192.168.100.1/24",
    "192.168.100.0/255.255.255.0",
    "192.168.100.0 255.255.255.0",
    "192.168.100.0 / 24",
  ],
  "network.gateway": ["192.168.100.1", "192.168.100.1/24"],
  "network.dns": [["9.9.9.9", "1.1.1.1"], "9.9.9.9 1.1.1.1", "9.9.9.9,1.1.1.1", ["9.9.9.9, 1.1.1.1", "9.9.9.9"]],
  "controlPlane.vmId": [[9000], 9000, "9000", "[9000]"],
  "controlPlane.memory": [4096, "4096", "4G", "4Gi", "4 GB", "4gib", "4.0G", "4096MB", "4096Mi", "4194304Ki"],
  "controlPlane.disk": [32, "32G", "32GB", "32GiB", "32", "32768M", "32\u00a0GB"],
  "controlPlane.labels": [
    { gpu: "true", rack: "7", role: "" },
    { role: null, rack: 7, gpu: true },
    ["rack=7", "gpu = true", "role"],
    "gpu=true,rack=7,role=",
  ],
  "controlPlane.taints": [
    ["a=b:NoSchedule", "c:NoExecute"],
    "c=:noexecute, a=b:NoSchedule",
    ["a=b: NoSchedule", { key: "c", effect: "NoExecute" }],
  ],
  "kubernetes.version": ["v1.36.4", "v1.36.4+k3s1", "1.36.4+k3s1", "v1.36.4-k3s1", "v1.36.4%2Bk3s1"],
  "kubernetes.distribution": ["k3s", "K3s", " k3s "],
  "guest.packages": [["jq", "nfs-common"], "jq nfs-common", ["jq nfs-common"], "jq\nnfs-common\n"],
  "guest.passwordHash": [HASH, `${HASH}\n`, `'${HASH}'`],
};

/** What a path needs around it to be valid. */
function surroundings(path: string) {
  if (path.startsWith("bastion.")) return { bastion: { host: "gate", hostKey: KEY1 } };
  return path === "proxmox.ssh" ? { workerTemplate: undefined } : {};
}

describe("spellings", () => {
  for (const [path, values] of Object.entries(SPELLINGS)) {
    it(`reads every spelling of ${path} alike`, () => {
      for (const value of values) {
        const settings = accepted({ ...surroundings(path), [path]: value });
        const read = path.split(".").reduce((tree: any, step) => tree[step], settings);
        expect(read, JSON.stringify(value)).to.deep.equal(values[0]);
      }
    });
  }

  it("reads a checksum as each tool prints it", () => {
    for (const text of [
      SUM,
      `sha256:${SUM}`,
      `SHA-256: ${SUM.toUpperCase()}`,
      `${SUM}  a.qcow2`,
      `SHA256 (a) = ${SUM}`,
    ]) {
      expect(accepted({ "image.checksum": text }).image.checksum).to.deep.equal({ algorithm: "sha256", digest: SUM });
    }
  });

  it("reads a file's mode in quotes as octal", () => {
    for (const mode of ["0600", "600", "0o600"]) {
      const { guest } = accepted({ "guest.files": [{ path: "/etc//a", content: "", mode }] });
      expect(guest.files[0]).to.include({ path: "/etc/a", mode: "0600" });
    }
  });

  it("takes a hardware-backed key", () => {
    const type = "sk-ssh-ed25519@openssh.com";
    const parts = [Buffer.from(type), Buffer.alloc(32, 7), Buffer.from("ssh:")];
    const blob = Buffer.concat(parts.flatMap((part) => [Buffer.from([0, 0, 0, part.length]), part]));
    const key = `${type} ${blob.toString("base64")} yubikey`;
    expect(accepted({ "guest.sshKeys": key }).guest.sshKeys).to.deep.equal([key]);
  });

  it("makes the very same resources from them", async function () {
    this.timeout("2m");
    const addresses = ["192.168.100.10", "192.168.100.10/24", "192.168.100.10/255.255.255.0", ["192.168.100.10"]];
    const paths = Object.keys(SPELLINGS).filter((path) => path !== "proxmox.ssh");
    const made = [];
    for (const turn of [0, 1, 2, 3, 4]) {
      const edits = paths.map((path) => [path, SPELLINGS[path]![turn % SPELLINGS[path]!.length]]);
      const address = addresses[turn % addresses.length];
      const { resources } = await deployProgram(
        londonA({ ...Object.fromEntries(edits), "controlPlane.address": address }),
      );
      made.push(resources);
      expect(resources, `spelling ${turn}`).to.deep.equal(made[0]);
    }
  });
});
