import { expect } from "chai";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { agentPrivilege, privilegesNeeded, ROLE_PRIVILEGES } from "../../components/hypervisor/proxmox/needs";
import { accepted } from "./settings/check";

describe("the role in docs/security.md", () => {
  const page = readFileSync(join(__dirname, "../../docs/security.md"), "utf8");

  it("is the one that the lab grants", () => {
    expect(/pveum role add Kubestead --privs "(.*)"/.exec(page)?.[1].split(",")).to.eql(ROLE_PRIVILEGES);
  });

  for (const major of [8, 9]) {
    it(`needs the guest agent on Proxmox ${major} only for a node on DHCP`, () => {
      const beyondIt = (edits: Record<string, unknown>) =>
        privilegesNeeded(accepted(edits), major)
          .flatMap(([, privileges]) => privileges)
          .filter((privilege) => !ROLE_PRIVILEGES.includes(privilege));
      expect([beyondIt({}), beyondIt({ "workers.general.count": 1 })]).to.eql([[], [agentPrivilege(major)]]);
      expect(page).to.include(agentPrivilege(major));
    });
  }
});
