import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import * as proxmoxve from "@pulumi/proxmoxve";
import * as pulumi from "@pulumi/pulumi";
import { after, type Prerequisites } from "../../pulumi/after";
import type { ImageSettings } from "../../settings/image";
import { allMachines } from "../../settings/plan";
import { apiResource } from "./api-resource";
import type { Datacenter } from "./datacenter";
import type { Files } from "./files";
import { imageDatastore } from "./needs";
import { type Layout, sourceTemplate } from "./providers/source-template";

/** What new VMs start from: a cloud image on each host, or an existing template. */
export interface Source {
  layout: pulumi.Output<Layout>;
  /** Changes when a VM made on that host would start from something else. */
  editionOn(host: pulumi.Output<string>): pulumi.Output<string>;
  /** Absent when VMs are cloned. */
  imageOn?(host: pulumi.Output<string>): pulumi.Output<string>;
  /** What a VM on that host waits for. */
  readyOn(host: pulumi.Output<string>): Prerequisites;
}

const OUR_LAYOUT: Layout = {
  vmId: 0,
  host: "",
  edition: "",
  onSharedStorage: false,
  controller: "virtio-scsi-single",
  bootDisk: "scsi0",
  bootDiskGib: 0,
  cloudInitDrive: "ide2",
  takenSlots: ["scsi0", "ide2"],
};

export function openSource(name: string, datacenter: Datacenter, files: Files, parent: pulumi.Resource): Source {
  const { template } = datacenter.settings.image;
  if (!template) return cloudImage(name, datacenter, files, parent);
  // The provider overwrites this first guess with what it finds.
  const layout = { ...OUR_LAYOUT, vmId: Number(template) || 0, host: datacenter.proxmox.hosts[0]! };
  const inputs = { access: datacenter.access, template, layout };
  const found = apiResource("SourceTemplate", sourceTemplate, `${name}-source`, inputs, {
    parent,
    dependsOn: [datacenter.ready],
  });
  const edition = pulumi.interpolate`${found.layout.vmId} ${found.layout.edition}`;
  return { layout: found.layout, editionOn: () => edition, readyOn: () => after(found) };
}

function cloudImage(name: string, datacenter: Datacenter, files: Files, parent: pulumi.Resource): Source {
  const { settings, plan, filePrefix, ready } = datacenter;
  const { url, file, checksum } = settings.image;
  const datastoreId = imageDatastore(settings);
  const origin = url ? new URL(url).pathname : file!;
  const edition = editionOf(settings.image);
  // Ubuntu's .img files are qcow2, and Proxmox checks the content against the ending.
  const format = /\.(raw|vmdk)$/.exec(origin)?.[1] ?? "qcow2";
  // With the host in the name, two hosts never share one file on shared storage.
  const fileName = (host: pulumi.Input<string>): pulumi.Output<string> =>
    pulumi.interpolate`${filePrefix}-${host}-${edition}.${format}`;

  // A literal id, not the resource's: replacing the image must not reach the VMs made from it.
  const imageOn = (host: pulumi.Input<string>): pulumi.Output<string> =>
    pulumi.interpolate`${datastoreId}:import/${fileName(host)}`;

  function image(nodeName: string, common: pulumi.CustomResourceOptions): pulumi.Resource {
    const place = { nodeName, datastoreId, contentType: "import" };
    const opts = { ...common, parent, deleteBeforeReplace: true };
    const seconds = datacenter.proxmox.timeouts.create;
    return url
      ? new proxmoxve.download.File(
          `${name}-image-${nodeName}`,
          {
            ...place,
            url,
            fileName: fileName(nodeName),
            checksum: checksum?.digest,
            checksumAlgorithm: checksum?.algorithm,
            uploadTimeout: seconds,
            // A "latest" address must not look like an edit; a file of this name can only be our own.
            overwrite: false,
            overwriteUnmanaged: true,
          },
          opts,
        )
      : new proxmoxve.FileLegacy(
          `${name}-image-${nodeName}`,
          { ...place, sourceFile: { path: file!, fileName: fileName(nodeName) }, timeoutUpload: seconds },
          // The name follows the content. The provider would also upload again for a new modification time.
          pulumi.mergeOptions(opts, { ignoreChanges: ["sourceFile.changed"] }),
        );
  }
  const hosts = [...new Set(allMachines(plan).flatMap((machine) => machine.hosts))];
  const images = new Map(
    hosts.map((host) => [host, files.declare({ host, id: imageOn(host) }, (common) => image(host, common))]),
  );
  return {
    layout: pulumi.output(OUR_LAYOUT),
    imageOn,
    editionOn: imageOn,
    readyOn: (host) => host.apply((known) => after(images.get(known) ?? ready)),
  };
}

/** Each image has a file name of its own, so that the slow deletion of an old one can never take the new one. */
async function editionOf({ url, file, checksum }: ImageSettings): Promise<string> {
  const hash = createHash("sha256").update(`${url ?? file} ${checksum?.digest}`);
  if (file) for await (const chunk of createReadStream(file)) hash.update(chunk as Buffer);
  return hash.digest("hex").slice(0, 8);
}
