// The Proxmox provider adopts whatever holds a wanted id, and later deletes it. These show that it never gets to.
import { expect } from "chai";
import { type Lab, startLab } from "../lab";

describe("someone else's VM at id 9000", () => {
  let lab: Lab;

  beforeEach(async () => {
    lab = await startLab({ allocationMs: 0 });
  });

  afterEach(() => lab?.stop());

  for (const preflight of [true, false]) {
    it(`stops the \`up\` and outlasts the destroy, with the preflight ${preflight ? "on" : "off"}`, async () => {
      const stranger = await lab.proxmox.addStranger(9000, { config: { name: "london-a-server-0" } });
      const config = { ...stranger.config };
      const stack = await lab.stack({ settings: { "proxmox.preflight": preflight } });

      const { code, text } = await stack.up("--skip-preview");
      expect(code).to.not.equal(0);
      expect(text).to.include("controlPlane.vmId is 9000: london-a-server-0 on london-a holds it");
      expect(text).to.not.match(/^\s+at .*:\d+/m);
      await stack.destroy("--skip-preview").orThrow();

      expect(lab.proxmox.vms).to.eql([stranger]);
      expect(stranger).to.deep.include({ config, powerEvents: [] });
      expect(lab.proxmox.requests.filter(({ method }) => method !== "GET")).to.eql([]);
    });
  }
});
