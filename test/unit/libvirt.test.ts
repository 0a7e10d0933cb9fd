import { expect } from "chai";
import { load } from "js-yaml";
import { seedFiles } from "../../components/hypervisor/libvirt/seed";
import { domainXml } from "../../components/hypervisor/libvirt/xml";
import { checkSettings } from "../../components/resources/read-settings";
import { planMachines } from "../../components/settings/plan";
import { deployCluster, stackFile } from "./mocks";

const laptop = (edits = {}) => stackFile("examples/Pulumi.laptop.yaml", edits);
const remote = (edits = {}) => stackFile("examples/Pulumi.remote-ubuntu.yaml", edits);
const errorsIn = (args) => checkSettings(args, "home").problems.filter(({ warning }) => !warning);

describe("libvirt", () => {
  it("accepts both examples", () => {
    expect([...errorsIn(laptop()), ...errorsIn(remote())]).to.deep.equal([]);
  });

  for (const [path, value, reported = path] of [
    ["controlPlane.vmId", 9000],
    ["controlPlane.cpuType", "x86-64-v3"],
    ["controlPlane.description", "a\u0007"],
    ["workers.worker.hosts", ["a"]],
    ["workers.worker.pci", ["gpu"]],
    ["workers.worker.extraDisks", [{ size: 5, datastore: "a" }], "workers.worker.extraDisks[0].datastore"],
    ["workerTemplate.vlan", 5],
    ["image", { template: "a" }, "image.template"],
    ["image.url", "https://example.com/a.raw.xz"],
    ["libvirt", { network: "a", bridge: "b" }, "libvirt.bridge"],
    ["libvirt.poolPath", "images"],
    ["libvirt.uri", "qemu:///session"],
    ["libvirt.uri", "qemu+tcp://host/system"],
    ["libvirt.uri", "qemu+ssh://ops:password@host/system"],
  ] as [string, unknown, string?][]) {
    it(`refuses ${path}: ${JSON.stringify(value)}`, () => {
      expect(errorsIn(laptop({ [path]: value })).map((problem) => problem.path)).to.deep.equal([reported]);
    });
  }

  it("plugs a domain into the bridge, and gives it the host's CPU under KVM alone", () => {
    const { settings } = checkSettings(remote(), "home");
    const planned = planMachines(settings).servers[0]!;
    const volumes = { poolPath: "/srv/a&b", disks: ["root"], seed: "seed" };
    const domain = { libvirt: settings.libvirt!, planned, clusterId: "1234abcd", mac: "52:00:00:00:00:01", ...volumes };
    expect(domainXml(domain, "kvm"))
      .to.include('<interface type="bridge"><source bridge="br0"/>')
      .and.include('<cpu mode="host-passthrough">')
      .and.include('file="/srv/a&amp;b/root"');
    expect(domainXml(domain, "qemu")).to.include("<model>Westmere</model>");
  });

  it("quotes a MAC address of digits, and makes the gateway the name server", () => {
    const { settings } = checkSettings(remote(), "home");
    const machine = { name: "a", mac: "52:10:20:30:40:50", address: "192.168.100.10" };
    const files = seedFiles({ settings, keys: [], cloudConfig: "", machine });
    const network = files[files.indexOf("network-config") + 1]!;
    expect(network).to.include("'52:10:20:30:40:50'");
    expect((load(network) as any).ethernets.eth0.nameservers).to.deep.equal({ addresses: ["192.168.100.1"] });
  });

  it("protects the server's domain, and lets no edit reach a domain's birth script", async () => {
    const deployment = await deployCluster(remote());
    const domains = deployment.resources.filter(({ name }) => name.endsWith("-domain"));
    expect(domains.map(({ protect }) => protect)).to.have.members([true, false, false]);
    for (const { ignoreChanges, deleteBeforeReplace, secrets } of domains) {
      expect(ignoreChanges).to.include("stdin");
      expect(deleteBeforeReplace).to.equal(true);
      expect(secrets).to.include("stdin");
    }
  });
});
