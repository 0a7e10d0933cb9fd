import { expect } from "chai";
import { rootCertificates } from "node:tls";
import { deployProgram, type Deployment, stackFile } from "./mocks";

const PASSWORD = "the-proxy's-own-password";

describe("the example of a company's site, under mocks", () => {
  let made: Deployment;
  before(async () => {
    const charts = {
      b: { chart: "oci://a.example/b", version: "1.0.0" },
      a: { chart: "oci://a.example/a", version: "1.0.0", after: "b" },
    };
    const edits = {
      "proxy.password": PASSWORD,
      "guest.trustedCas": rootCertificates[0],
      "guest.sshKeys": undefined,
      "kubernetes.oidc.ca": undefined,
      charts,
    };
    made = await deployProgram(stackFile("examples/Pulumi.company.yaml", edits));
  });

  it("gives the GPU pool its board and its image, and no other machine", () => {
    const [gpu, general] = ["gpu", "general"].map((pool) => made.named(`cluster-${pool}-0`, "VmLegacy").inputs);
    expect(gpu).to.deep.include({ machine: "q35", bios: "ovmf", efiDisk: { datastoreId: "local-lvm", type: "4m" } });
    expect(gpu.hostpcis[0].pcie).to.equal(true);
    expect(general).to.not.have.any.keys("machine", "bios", "efiDisk");
    expect(gpu.disks[0].importFrom).to.not.equal(general.disks[0].importFrom);
    expect(general.networkDevices[1]).to.include({ bridge: "vmbr1", mtu: 9000 });
  });

  it("holds the proxy's password in secret inputs alone", () => {
    const holders = made.resources.flatMap(({ name, inputs, secrets }) =>
      Object.keys(inputs).flatMap((key) =>
        JSON.stringify(inputs[key])?.includes("own-password") ? { name, key, secrets } : [],
      ),
    );
    expect(holders).to.not.eql([]);
    expect(holders.filter(({ key, secrets }) => !secrets.includes(key))).to.eql([]);
  });

  it("has a kubeconfig that is no secret", () => {
    expect(made.outputs.oidcKubeconfig).to.include("--oidc-client-id=kubernetes").and.not.include("client-key");
    expect(made.secretOutputs).to.not.include("oidcKubeconfig");
  });

  it("installs a chart after the one that it names", () => {
    expect(made.named("cluster-chart-a").dependsOn).to.include("cluster-chart-b");
    expect(made.named("cluster-chart-b").dependsOn).to.not.include("cluster-chart-a");
  });
});
