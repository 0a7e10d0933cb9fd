import { createHash } from "node:crypto";
import * as proxmoxve from "@pulumi/proxmoxve";
import * as pulumi from "@pulumi/pulumi";
import { allMachines } from "../../settings/plan";
import { apiResource } from "./api-resource";
import type { Datacenter } from "./datacenter";
import { imageDatastore } from "./needs";
import { type Layout, sourceTemplate } from "./providers/source-template";

/** What new VMs start from: a cloud image on each host, or an existing template. */
export interface Source {
  layout: pulumi.Output<Layout>;
  /** Absent when VMs are cloned. */
  imageOn?(host: pulumi.Output<string>): pulumi.Output<string>;
  /** What a VM on that host waits for. */
  readyOn(host: pulumi.Output<string>): pulumi.Input<pulumi.Resource>;
}

const OUR_LAYOUT: Layout = {
  vmId: 0,
  host: "",
  bootDisk: "scsi0",
  bootDiskGib: 0,
  cloudInitDrive: "ide2",
  takenSlots: ["scsi0", "ide2"],
};

export function openSource(name: string, datacenter: Datacenter, parent: pulumi.Resource): Source {
  const { template } = datacenter.settings.image;
  if (!template) return cloudImage(name, datacenter, parent);
  // The provider overwrites this first guess with what it finds.
  const layout = { ...OUR_LAYOUT, vmId: Number(template) || 0, host: datacenter.proxmox.hosts[0]! };
  const inputs = { access: datacenter.access, template, layout };
  const found = apiResource("SourceTemplate", sourceTemplate, `${name}-source`, inputs, {
    parent,
    dependsOn: [datacenter.ready],
  });
  return { layout: found.layout, readyOn: () => found };
}

function cloudImage(name: string, datacenter: Datacenter, parent: pulumi.Resource): Source {
  const { settings, plan, provider, filePrefix, ready } = datacenter;
  const { url, file, checksum } = settings.image;
  const datastoreId = imageDatastore(settings);
  const origin = url ? new URL(url).pathname : file!;
  const edition = createHash("sha256")
    .update(`${url ?? file} ${checksum?.digest}`)
    .digest("hex")
    .slice(0, 8);
  // Ubuntu's .img files are qcow2, and Proxmox checks the content against the ending.
  const format = /\.(raw|vmdk)$/.exec(origin)?.[1] ?? "qcow2";
  // With the host in the name, two hosts never share one file on shared storage.
  const fileName = (host: pulumi.Input<string>): pulumi.Output<string> =>
    pulumi.interpolate`${filePrefix}-${host}-${edition}.${format}`;

  const images = new Map<string, pulumi.Resource>();
  for (const nodeName of new Set(allMachines(plan).flatMap(({ hosts }) => hosts))) {
    const place = { nodeName, datastoreId, contentType: "import" };
    const opts = { parent, provider, dependsOn: [ready], deleteBeforeReplace: true };
    const seconds = datacenter.proxmox.timeouts.create;
    const image = url
      ? new proxmoxve.download.File(
          `${name}-image-${nodeName}`,
          {
            ...place,
            url,
            fileName: fileName(nodeName),
            checksum: checksum?.digest,
            checksumAlgorithm: checksum?.algorithm,
            uploadTimeout: seconds,
            // A "latest" address must not look like an edit; a file of this name can only be from our own killed run.
            overwrite: false,
            overwriteUnmanaged: true,
          },
          opts,
        )
      : new proxmoxve.FileLegacy(
          `${name}-image-${nodeName}`,
          { ...place, sourceFile: { path: file!, fileName: fileName(nodeName) }, timeoutUpload: seconds },
          opts,
        );
    images.set(nodeName, image);
  }
  return {
    layout: pulumi.output(OUR_LAYOUT),
    // A literal id, not the resource's: replacing the image must not reach the VMs made from it.
    imageOn: (host) => pulumi.interpolate`${datastoreId}:import/${fileName(host)}`,
    readyOn: (host) => host.apply((known) => images.get(known) ?? ready),
  };
}
