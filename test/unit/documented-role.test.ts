import { expect } from "chai";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { rolePrivileges } from "../../components/hypervisor/proxmox/needs";

describe("the role in docs/getting-started.md", () => {
  const page = readFileSync(join(__dirname, "../../docs/getting-started.md"), "utf8");

  for (const major of [8, 9]) {
    it(`is the one that the lab grants on Proxmox ${major}`, () => {
      const listed = new RegExp(`On Proxmox ${major}[^]*?pveum role add Kubestead --privs "(.*)"`).exec(page)?.[1];
      expect(listed?.split(",")).to.eql(rolePrivileges(major));
    });
  }
});
