import { expect } from "chai";
import { isOfTemplate, ownershipIn, ownershipTag } from "../../components/hypervisor/proxmox/api/ownership";
import { deployCluster, londonA } from "./mocks";

describe("ownership", () => {
  it("takes no node for a template, whatever its pool is named", async () => {
    const pools = ["retired", "retired-hw", "retired-9001", "template-old", "template-9001"];
    const made = await deployCluster(
      londonA({ workers: Object.fromEntries(pools.map((pool) => [pool, { count: 1 }])) }),
    );
    const templates = made.ofType(":VmLegacy").filter(({ inputs }) => isOfTemplate(ownershipIn(inputs.description)!));
    expect(templates.map(({ inputs }) => inputs.vmId)).to.eql([9001]);
  });

  it("reads our mark, and not one that the user's description quotes", async () => {
    const description = `was ${ownershipTag("feedbeef", { key: "retired-9000", vmId: 9000 })}`;
    const made = await deployCluster(londonA({ "controlPlane.description": description }));
    expect(ownershipIn(made.named("cluster-server-0", ":VmLegacy").inputs.description)).to.include({ key: "server-0" });
  });

  it("gives the snippets of the hosts pve and pve-file names of their own", async () => {
    const made = await deployCluster(londonA({ "proxmox.hosts": ["pve", "pve-file"] }));
    const names = made.ofType(":FileLegacy").map(({ name }) => name);
    expect(names)
      .to.have.length(5)
      .and.eql([...new Set(names)]);
  });
});
