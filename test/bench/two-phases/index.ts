// VMs in the first apply. In the second, once `nodeToken` is set, the worker template.
import * as proxmoxve from "@pulumi/proxmoxve";
import * as pulumi from "@pulumi/pulumi";
import { dump } from "js-yaml";

const config = new pulumi.Config();
const nodeName = "london-a";
const addresses = config.requireObject<string[]>("addresses");
const provider = new proxmoxve.Provider("proxmox", {
  endpoint: "https://london-a:8006",
  apiToken: config.requireSecret("apiToken"),
  ssh: { username: "root", privateKey: config.requireSecret("hostLogin") },
});
const image = new proxmoxve.download.File(
  "image",
  { nodeName, datastoreId: "local", contentType: "import", url: config.require("image"), fileName: "debian.qcow2" },
  { provider },
);

function vm(name: string, vmId: number, ipv4: { address: string; gateway?: string }, snippet?: pulumi.Output<string>) {
  const userAccount = { username: "kubestead", keys: [config.require("key")] };
  const args = {
    nodeName,
    name,
    vmId,
    template: snippet !== undefined,
    started: snippet === undefined,
    disks: [{ interface: "scsi0", datastoreId: "local-lvm", size: 32, importFrom: image.id }],
    cdrom: { fileId: "none", interface: "ide0" },
    networkDevices: [{ bridge: "vmbr0" }],
    initialization: { ipConfigs: [{ ipv4 }], userAccount, upgrade: false, vendorDataFileId: snippet },
  };
  return new proxmoxve.VmLegacy(name, args, { provider });
}

addresses.forEach((address, index) =>
  vm(`node-${index}`, 9100 + index, { address: `${address}/24`, gateway: "192.168.100.1" }),
);

const data = config.getSecret("nodeToken")?.apply((token) => {
  const runcmd = [
    ["curl", "--fail", "--output", "/usr/local/bin/k3s", `${config.require("release")}/k3s`],
    ["chmod", "+x", "/usr/local/bin/k3s"],
    ["systemd-run", "k3s", "agent", "--server", `https://${addresses[0]}:6443`, "--token", token],
  ];
  return `#cloud-config\n${dump({ runcmd })}`;
});
if (data) {
  const sourceRaw = { fileName: "worker.yaml", data };
  const args = { nodeName, datastoreId: "local", contentType: "snippets", uploadMode: "sftp", sourceRaw };
  vm("template", 9001, { address: "dhcp" }, new proxmoxve.FileLegacy("snippet", args, { provider }).id);
}
