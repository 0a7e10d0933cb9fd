import { expect } from "chai";
import { type Lab, type Result, type Stack, startLab } from "../lab";
import { addressOf, changesIn, type ClusterOutputs, inGuest, kubeNodes, readyNodes } from "../lab/inspect";

const settings = {
  "proxmox.hosts": ["london-a", "london-b"],
  // The second address belongs to no name server; it only has to arrive.
  "network.dns": ["192.168.100.1", "192.168.100.2"],
  "kubernetes.apiHostname": "k8s.example.com",
  "guest.cloudConfig": { runcmd: ["touch /root/born"] },
  "workerTemplate.hosts": ["london-a", "london-b"],
  workers: {
    general: { count: 2, vmId: 9100, labels: { tier: "web" } },
    gpu: {
      vmId: 9200,
      address: "192.168.100.20",
      hosts: ["london-b"],
      description: "Shelf 2: the *loud* one",
      labels: { "node-role.kubernetes.io/gpu": "true", tier: "compute" },
      taints: ["gpu=true:NoSchedule"],
      pci: ["gpu"],
      extraDisks: [{ size: "100G" }, { size: 8, datastore: "disks" }],
    },
  },
};

describe("pools on several hosts with local storage", () => {
  let lab: Lab, stack: Stack, first: Result, outputs: ClusterOutputs;
  const snippets = () => lab.proxmox.files().filter(({ type }) => type === "snippets");

  before(async () => {
    const hosts = ["london-a", "london-b", "london-c"];
    lab = await startLab({ hosts, directoryStorage: true, pciMappings: { gpu: ["london-b"] } });
    stack = await lab.stack({ name: "pools", settings: { ...settings, "image.checksum": lab.mirror.imageSha256 } });
    first = await stack.up("--skip-preview").orThrow();
    outputs = await stack.outputs();
  });
  after(() => lab?.stop());

  it("spreads each pool over its hosts, at static and leased addresses", async () => {
    expect(outputs.nodes.map(({ name, id, host }) => `${name} ${id} ${host}`)).to.eql([
      "pools-server-0 9000 london-a",
      "pools-general-0 9100 london-b",
      "pools-general-1 9101 london-a",
      "pools-gpu-0 9200 london-b",
    ]);
    expect(outputs.nodes[3]!.address).to.equal("192.168.100.20");
    for (const { id, host, address } of outputs.nodes) {
      expect([lab.proxmox.vm(id).host, await addressOf(lab.proxmox.vm(id))]).to.eql([host, address]);
    }
  });

  it("gives each pool its labels, node-role included, and its taints", async () => {
    // The lab has no DNS record for the API's name, so it is only checked against the certificate.
    expect(outputs.apiEndpoint).to.equal("https://k8s.example.com:6443");
    const direct = `https://192.168.100.10:6443\n      tls-server-name: k8s.example.com`;
    expect(outputs.kubeconfig).to.include(outputs.apiEndpoint);
    const kubeconfig = outputs.kubeconfig.replace(outputs.apiEndpoint, direct);

    expect(await readyNodes(lab, kubeconfig)).to.have.length(4);
    const [general, , gpu] = await kubeNodes(lab, kubeconfig);
    expect(gpu!.metadata.labels).to.include(settings.workers.gpu.labels);
    expect(gpu!.spec.taints).to.eql([{ key: "gpu", value: "true", effect: "NoSchedule" }]);
    expect(general!.metadata.labels).to.include({ tier: "web" }).and.not.have.any.keys("node-role.kubernetes.io/gpu");
    expect(general!.spec.taints).to.equal(undefined);
  });

  it("attaches the mapped device and the extra disks, and keeps the description", () => {
    const { config } = lab.proxmox.vm(9200);
    expect(config.hostpci0).to.include("mapping=gpu");
    expect(config.scsi1).to.match(/^local-lvm:.*size=100G/);
    expect(config.scsi2).to.match(/^disks:.*size=8G/);
    expect(config.description).to.match(/^Shelf 2: the \*loud\* one\n/);
    expect(lab.proxmox.vm(9100).config).to.not.have.any.keys("hostpci0", "scsi1");
  });

  it("sets up name servers, the user's cloud-config and security updates", async () => {
    // Debian's cloud-init leaves a card on DHCP with the name servers of its lease.
    expect(await inGuest(lab.proxmox.vm(9200), "resolvectl dns")).to.include("192.168.100.2");
    for (const vm of [9100, 9200].map((id) => lab.proxmox.vm(id))) {
      expect(vm.config.nameserver).to.equal("192.168.100.1 192.168.100.2");
      await inGuest(vm, "test -e /root/born && test -x /usr/bin/unattended-upgrade");
      expect(await inGuest(vm, "apt-config dump"))
        .to.include('APT::Periodic::Unattended-Upgrade "1"')
        .and.include('Unattended-Upgrade::Automatic-Reboot "false"');
    }
  });

  it("lets workers boot and download without waiting for any step on the server", async () => {
    const { resources } = JSON.parse(await stack.state()).deployment as {
      resources: { urn: string; dependencies?: string[] }[];
    };
    const awaitedBy = (name: string): string[] => {
      const awaited = new Set([resources.find(({ urn }) => urn.endsWith(`::cluster-${name}`))!.urn]);
      for (const urn of awaited)
        resources.find((each) => each.urn === urn)!.dependencies?.forEach((more) => awaited.add(more));
      return [...awaited].filter((urn) => urn.includes(":Command::cluster-server"));
    };
    for (const worker of ["general-0", "general-1", "gpu-0"])
      expect(first.text).to.include(`${worker}: downloading k3s`);
    for (const pool of ["general", "gpu"]) expect(awaitedBy(`${pool}-preparation`)).to.eql([]);
    expect(awaitedBy("rollout")).to.not.eql([]);
  });

  it("moves nobody and loses no snippet when a host is added at the front", async () => {
    const before = snippets();
    stack.set("proxmox.hosts", ["london-c", "london-a", "london-b"]);
    stack.set("workerTemplate.hosts", ["london-c", "london-a", "london-b"]);
    const added = await stack.up("--skip-preview").orThrow();

    expect(changesIn(added, ":VmLegacy")).to.eql(["create cluster-template-11001"]);
    expect(changesIn(added, ":Command")).to.eql([]);
    expect([9001, 10001, 11001].map((id) => lab.proxmox.vm(id).host)).to.eql(["london-a", "london-b", "london-c"]);
    expect(snippets())
      .to.include.deep.members(before)
      .and.have.length(before.length + 1);
  });

  it("replaces the templates for a new image, and leaves live nodes untouched", async () => {
    const templateId = () => lab.proxmox.vm(9001).config.smbios1;
    const before = { template: templateId(), snippets: snippets() };
    stack.set("image.url", `${lab.mirror.imageUrl}?edition=2`);
    const edit = await stack.up("--skip-preview").orThrow();

    expect(templateId()).to.not.equal(before.template);
    expect(changesIn(edit).filter((change) => !/ cluster-(template-|image-|files$)/.test(change))).to.eql([]);
    for (const { id } of outputs.nodes) expect(lab.proxmox.vm(id)).to.deep.include({ starts: 1, pending: {} });
    expect(snippets()).to.eql(before.snippets);
  });
});
