// What the end-to-end tests take for granted about the lab's guests, network and mirror. Run through run.sh.
import { expect } from "chai";
import { createHash } from "node:crypto";
import { boot, coreosPrivateKey, Disk, type Guest, type GuestSpec } from "./guests";
import { startLab, versions, type Lab } from "./lab";
import { waitFor } from "./process";

describe("the lab", function () {
  this.timeout(180_000);
  let lab: Lab;
  const guests: Guest[] = [];

  beforeEach(async () => {
    lab = await startLab();
  });

  afterEach(async () => {
    await Promise.all(guests.splice(0).map((guest) => guest.stop()));
    await lab.stop();
  });

  async function start(number: number, spec: Partial<GuestSpec> = {}) {
    const mac = `bc:24:11:00:00:0${number}`;
    const guest = await boot({ disk: Disk.fromImage("coreos"), mac, bridge: "vmbr0", ...spec });
    guests.push(guest);
    return guest;
  }

  async function output(guest: Guest, command: string) {
    const { code, stdout, stderr } = await guest.exec(command);
    expect(code, `${command}: ${stdout}${stderr}`).to.equal(0);
    return stdout.trim();
  }

  const addressOf = (guest: Guest) =>
    waitFor(
      "a lease",
      async () => (await guest.interfaces()).find(({ name }) => name === "eth0")?.addresses[0]?.address,
    );

  it("installs packages, and keeps them, the agent and the lease over a power cut", async () => {
    const seed = {
      userData: "#cloud-config\npackages: [keepalived, qemu-guest-agent]\n",
      metaData: "instance-id: one\n",
      networkConfig: "version: 1\nconfig: [{type: physical, name: eth0, subnets: [{type: dhcp4}]}]\n",
      vendorData: "",
    };
    const disk = Disk.fromImage("debian");
    const first = await start(1, { disk, seed });
    await output(first, "cloud-init status --wait --long");
    expect(await first.agentRunning()).to.equal(false);
    await output(first, "systemctl start qemu-guest-agent");
    expect(await first.agentRunning()).to.equal(true);
    const address = await addressOf(first);
    const vrrp = "vrrp_instance a {\ninterface eth0\nvirtual_router_id 1\nadvert_int 0.1\n";
    await output(first, `echo '${vrrp}virtual_ipaddress {\n192.168.100.50\n}\n}' >/etc/keepalived/keepalived.conf`);
    await first.stop();

    const second = await start(1, { disk, seed });
    await waitFor("the agent", () => second.agentRunning());
    expect(await addressOf(second)).to.equal(address);
    await waitFor("keepalived", async () => (await output(second, "ip address")).includes("192.168.100.50/"));
  });

  it("has the agent in the Packer image, which boots without a seed too", async () => {
    const guest = await start(1, { disk: Disk.fromImage("packer"), delayMs: 200 });
    expect(await guest.agentRunning()).to.equal(false);
    await waitFor("the agent", () => guest.agentRunning());
    await output(guest, "cloud-init status --wait --long");
  });

  it("has a guest in the shape of CoreOS", async () => {
    const login = { address: await addressOf(await start(1)), user: "core", privateKey: coreosPrivateKey() };
    await waitFor("sshd", async () => (await lab.ssh(login, "true")).code === 0);
    const command = "hostname; which apt-get cloud-init python3; sudo touch /usr/local/bin/a /usr/bin/a";
    const { stdout, stderr } = await lab.ssh(login, `${command}; sudo hostnamectl hostname named; hostname`);
    expect(stdout).to.equal("localhost\nnamed\n");
    expect(stderr).to.equal("touch: cannot touch '/usr/bin/a': Read-only file system\n");
  });

  it("comes back from a reboot, and stays off after a power-off", async () => {
    const guest = await start(1);
    const bootId = () => guest.exec("cat /proc/sys/kernel/random/boot_id").catch(() => undefined);
    await addressOf(guest);
    const before = await bootId();
    await guest.exec("systemctl reboot");
    await waitFor("a new boot", async () => {
      const now = await bootId();
      return now?.code === 0 && now.stdout !== before?.stdout;
    });
    await addressOf(guest);
    expect(guest.running).to.equal(true);
    await guest.exec("systemctl poweroff");
    await waitFor("the power-off", () => !guest.running);
  });

  it("keeps each guest's forwarding to itself, and a VLAN from the router", async () => {
    const [one, two] = await Promise.all([start(1, { vlan: 20 }), start(2, { vlan: 20 })]);
    for (const [index, guest] of [one, two].entries()) {
      await waitFor("the link", async () => (await output(guest, "ip link show eth0")).includes("state UP"));
      await output(guest, `ip address add 192.168.100.2${index}/24 dev eth0`);
    }
    await output(one, "sysctl net.ipv4.ip_forward=1 && iptables -t nat -A POSTROUTING -j MASQUERADE");
    expect(await output(two, "sysctl -n net.ipv4.ip_forward; iptables -t nat -S POSTROUTING")).to.equal(
      "0\n-P POSTROUTING ACCEPT",
    );
    await output(one, "ping -c 1 -w 10 192.168.100.21");
    expect((await one.exec("ping -c 1 -w 1 192.168.100.1")).code).to.equal(1);
  });

  it("serves k3s with its checksum, and breaks on request", async () => {
    const get = (version: string, file: string) => fetch(`${lab.mirror.url}/k3s/${version}/${file}`);
    const sums = async () => (await get(encodeURIComponent(versions.current), "sha256sum-amd64.txt")).text();
    const binary = Buffer.from(await (await get(versions.current, "k3s")).arrayBuffer());
    const line = `${createHash("sha256").update(binary).digest("hex")}  k3s\n`;
    expect(await sums()).to.equal(line);
    expect((await get("v1.0.0+k3s1", "k3s")).status).to.equal(404);

    lab.mirror.faults.wrongChecksum = true;
    expect(await sums()).to.equal(`${"0".repeat(64)}  k3s\n`);
    lab.mirror.faults.dead = true;
    expect(await sums().catch((error: Error) => error.message)).to.equal("fetch failed");
    expect(lab.mirror.requests).to.have.length(5);
  });
});
