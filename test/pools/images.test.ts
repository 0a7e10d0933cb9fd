// No guest boots here: a plain template shows all that Proxmox does with an image.
import { expect } from "chai";
import { appendFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Lab, scratchDirectory, type Stack, startLab } from "../lab";
import { changesIn } from "../lab/inspect";

describe("the image", () => {
  let lab: Lab, stack: Stack;
  const images = () => lab.proxmox.files().filter(({ type }) => type === "import");
  const templateId = () => lab.proxmox.vm(9001).config.smbios1;

  before(async () => {
    lab = await startLab({ allocationMs: 0 });
    stack = await lab.stack({ settings: { controlPlane: undefined, "workerTemplate.join": false } });
  });
  after(() => lab?.stop());

  it("makes no VM from a download that fails its checksum", async () => {
    stack.set("image.checksum", "0".repeat(64));
    const { code, text } = await stack.up("--skip-preview");
    expect(code).to.not.equal(0);
    expect(text).to.include("checksum mismatch");
    expect([...images(), ...lab.proxmox.vms]).to.eql([]);
  });

  it("uploads a local file, and again when its content changes but not its date", async () => {
    const file = join(scratchDirectory("image"), "debian.img");
    writeFileSync(file, Buffer.from(await (await fetch(lab.mirror.imageUrl)).arrayBuffer()));
    stack.set("image", { file });
    await stack.up("--skip-preview").orThrow();
    const original = templateId();

    utimesSync(file, 1e9, 1e9);
    expect(
      changesIn(await stack.up("--skip-preview", "--refresh").orThrow(), ":FileLegacy").filter(
        (change) => !change.startsWith("update"),
      ),
    ).to.eql([]);
    expect(templateId()).to.equal(original);

    appendFileSync(file, "edited");
    await stack.up("--skip-preview").orThrow();
    expect(templateId()).to.not.equal(original);
    expect(images().map(({ content }) => content.endsWith("edited"))).to.eql([true]);
  });

  it("clones image.template, and again when that is rebuilt under the same id", async () => {
    await lab.proxmox.addTemplate("packer", { id: 900, name: "base" });
    stack.set("image", { template: "base" });
    await stack.up("--skip-preview").orThrow();
    expect(lab.proxmox.vm(9001).config).to.include({ template: 1, bios: "ovmf" }).and.include.keys("virtio0");
    expect(images()).to.eql([]);
    const original = templateId();

    await lab.proxmox.pvesh("DELETE", "/nodes/london-a/qemu/900");
    await lab.proxmox.addTemplate("packer", { id: 900, name: "base" });
    await stack.up("--skip-preview").orThrow();
    expect(templateId()).to.not.equal(original);
  });
});
