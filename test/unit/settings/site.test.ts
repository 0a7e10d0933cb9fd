import { expect } from "chai";
import { groupSettings } from "../../../components/settings/group-settings";
import { planMachines } from "../../../components/settings/plan";
import { proxyOf, proxySecrets } from "../../../components/settings/proxy-environment";
import { accepted, errorsOf, warningsOf } from "./check";

const card = (address: string, more = {}) => ({ bridge: "vmbr1", address, ...more });
const oidc = { issuer: "https://login.example", clientId: "k8s" };
const LIBVIRT = { proxmox: undefined, libvirt: {}, workerTemplate: undefined, "controlPlane.vmId": undefined };

describe("a group's own settings", () => {
  it("are laid over the cluster's, and reach no other group", () => {
    const settings = accepted({
      guest: {
        packages: ["jq=1", "tree"],
        commands: "a",
        files: [{ path: "/a", content: "1" }],
        cloudConfig: { runcmd: ["a"] },
      },
      "kubernetes.agentConfig": { "kubelet-arg": "a=1", debug: true },
      "workers.other": {},
      "workers.own": {
        guest: {
          packages: "jq=2",
          commands: "b",
          files: [{ path: "/a", content: "2" }],
          cloudConfig: { runcmd: ["b"] },
        },
        agentConfig: { "kubelet-arg": "b=2", debug: false },
      },
    });
    const { guest, kubernetes } = groupSettings(settings, { path: "workers.own" });
    expect(guest).to.deep.include({
      packages: ["tree", "jq=2"],
      commands: ["a", "b"],
      cloudConfig: { runcmd: ["a", "b"] },
    });
    expect(guest.files.map(({ content }) => content)).to.eql(["2"]);
    expect(kubernetes.agentConfig).to.eql({ "kubelet-arg": ["a=1", "b=2"], debug: false });
    expect(groupSettings(settings, { path: "workers.other" })).to.deep.include({
      guest: settings.guest,
      kubernetes: settings.kubernetes,
    });
  });

  it("take the usual spellings", () => {
    const typed = { machine: "Q35", bios: "OVMF (UEFI)", numa: "yes", cache: "Write back", mtu: "9000" };
    const { controlPlane } = accepted({
      controlPlane: {
        address: "192.168.100.10",
        ...typed,
        extraDisks: [{ size: 1, mount: " /srv//a/", filesystem: "XFS" }],
      },
    });
    expect(controlPlane).to.deep.include({ machine: "q35", bios: "ovmf", numa: true, cache: "writeback", mtu: 9000 });
    expect(controlPlane!.extraDisks).to.eql([{ size: 1, mount: "/srv/a", filesystem: "xfs" }]);
  });

  it("count a further card's address up, and keep it when another worker is left out", () => {
    const pool = {
      count: 3,
      remove: "london-a-a-1",
      networks: [card("172.16.5.20 255.255.255.0"), card("DHCP", { vlan: 5 })],
    };
    const addresses = planMachines(accepted({ "workers.a": pool })).pools.a.map(({ cards }) =>
      cards.map((it) => it.address),
    );
    expect(addresses.join(" ")).to.equal("172.16.5.20/24,dhcp 172.16.5.22/24,dhcp");
  });

  it("make the cluster's image needless when each has one", () =>
    void accepted({ image: undefined, "controlPlane.image.template": "a", "workerTemplate.image.template": "b" }));
});

describe("a site's settings", () => {
  for (const [error, edits] of [
    ["workers.a.image: give exactly one", { "workers.a.image": { url: "https://a.example/a.img", template: "a" } }],
    ["workers.a.agentConfig.disable: only servers take it", { "workers.a.agentConfig.disable": "traefik" }],
    ["workers.a.guest.user: unknown key", { "workers.a.guest.user": "core" }],
    ["hide the system's own files", { "controlPlane.extraDisks": [{ size: 1, mount: "/var/" }] }],
    ["hide an earlier disk", { "controlPlane.extraDisks": ["/srv/a", "/srv"].map((mount) => ({ size: 1, mount })) }],
    ["give mount too", { "controlPlane.extraDisks": [{ size: 1, filesystem: "xfs" }] }],
    ["add its prefix length", { "controlPlane.networks": [card("172.16.5.20")] }],
    ["overlaps network.subnet", { "controlPlane.networks": [card("192.168.0.20/16")] }],
    ["overlaps kubernetes.podCidr", { "controlPlane.networks": [card("10.42.5.20/24")] }],
    ["overlaps networks[0]", { "controlPlane.networks": [card("172.16.5.20/24"), card("172.16.5.90/25")] }],
    ["its lease would overlap", { "controlPlane.networks": [{ bridge: "vmbr0" }] }],
    ["every clone would have that address", { "workerTemplate.networks": [card("172.16.5.20/24")] }],
    ["outside the usable part", { "workers.a": { count: 2, networks: [card("172.16.5.254/24")] } }],
    [
      "which london-a-a-1 has too",
      { workers: { a: { count: 2, networks: [card("172.16.5.20/24")] }, b: { networks: [card("172.16.5.21/24")] } } },
    ],
    ["proxy.http: give an HTTP proxy's address", { "proxy.http": "socks5://ada:hunter2@proxy:1080" }],
    ["the address has a login already", { proxy: { http: "ada:hunter2@proxy:3128", username: "ada" } }],
    ["give the proxy's address", { "proxy.noProxy": ".example" }],
    ["give the https:// address", { "kubernetes.oidc": { ...oidc, issuer: "http://login.example" } }],
    ["give the https:// address", { "kubernetes.oidc": { ...oidc, issuer: "https://login.example/?realm=a" } }],
    [
      "sets oidc-client-id too",
      { "kubernetes.oidc": oidc, "kubernetes.serverConfig.kube-apiserver-arg": "oidc-client-id=a" },
    ],
    ["controlPlane.numa is true: only Proxmox", { ...LIBVIRT, "controlPlane.numa": true }],
    ["networks[0].vlan is 5: only Proxmox", { ...LIBVIRT, "controlPlane.networks": [card("dhcp", { vlan: 5 })] }],
  ] as const) {
    it(`refuse: ${error}`, () => expect(errorsOf(edits).join()).to.include(error).and.not.include("hunter2"));
  }

  it("refuse a mistyped role, unless something of the stack may make it", () => {
    const edits = { "kubernetes.oidc": { ...oidc, roles: { a: "viewer", b: "cert-manager-edit" } } };
    expect(errorsOf(edits).join("\n")).to.match(/^.*did you mean view\?$/);
    expect(warningsOf({ ...edits, "flux.url": "https://git.example/a.git" })).to.match(/^.*did you mean view\?$/);
  });

  it("give one proxy, however its login is typed", () => {
    for (const proxy of [
      { http: "Proxy.example:3128", username: "ada", password: "p@ss/#1" },
      { http: "http://ada:p@ss/#1@proxy.example:3128/" },
      { http: " http://ada:p%40ss%2F%231@proxy.example:3128" },
    ]) {
      const [settings, url] = [accepted({ proxy }), "http://ada:p%40ss%2F%231@proxy.example:3128"];
      expect(proxyOf(settings)).to.include({ http: url, https: url });
      expect(proxySecrets(settings)).to.include("p@ss/#1");
    }
  });

  it("keep the nodes and the cluster from the proxy", () => {
    const { noProxy } = proxyOf(
      accepted({
        proxy: { http: "proxy.example", noProxy: "*.corp.example, nas" },
        "kubernetes.serverConfig.cluster-domain": "cluster.home",
        "workers.a.networks": [card("172.16.5.20/24")],
      }),
    )!;
    const ranges = ["192.168.100.0/24", "172.16.5.0/24", "10.42.0.0/16", "10.43.0.0/16"];
    expect(noProxy.split(",")).to.include.members([...ranges, ".svc", ".cluster.home", ".corp.example", "nas"]);
  });
});
