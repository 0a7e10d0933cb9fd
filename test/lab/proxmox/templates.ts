import type { Config } from "./vm/vm";

export type TemplateShape = "packer" | "coreos";

const common = { cores: 1, memory: 1024, ostype: "l26", agent: "1", net0: "virtio,bridge=vmbr0" };

/** The hardware of templates that users bring. Each differs from the provider's defaults where real ones do. */
export function templateHardware(shape: TemplateShape, datastore: string): Config {
  if (shape === "coreos") {
    return { ...common, scsihw: "virtio-scsi-pci", scsi0: `${datastore}:8`, boot: "order=scsi0", serial0: "socket" };
  }
  return {
    ...common,
    description: "Built by Packer",
    bios: "ovmf",
    efidisk0: `${datastore}:1,efitype=4m`,
    scsihw: "virtio-scsi-single",
    virtio0: `${datastore}:8`,
    ide0: `${datastore}:cloudinit`,
    ide2: "none,media=cdrom",
    boot: "order=virtio0;ide2;net0",
  };
}
