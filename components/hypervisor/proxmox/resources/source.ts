import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import * as proxmoxve from "@pulumi/proxmoxve";
import * as pulumi from "@pulumi/pulumi";
import { after, type Prerequisites } from "../../../pulumi/after";
import { unlessAbsent } from "../../../pulumi/declare-late";
import { digest } from "../../../settings/digest";
import { imagesInUse, imageSuffix } from "../../../settings/group-settings";
import type { ImageSettings } from "../../../settings/image";
import { allMachines, type PlannedMachine } from "../../../settings/plan";
import { imageDatastore } from "../needs";
import { type Layout, layoutOn, sourceTemplate } from "../providers/source-template";
import { apiResource } from "./api-resource";
import type { Datacenter } from "./datacenter";
import type { Files } from "./files";

/** What new VMs start from: a cloud image on each host, or an existing template. */
export interface Source {
  layoutOn(host: pulumi.Input<string>): pulumi.Output<Layout>;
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

/** On q35 that bus is SATA, for which Debian 12's cloud kernel has no driver. Under OVMF, cloud-init may not wait for it. */
const WITHOUT_IDE: Layout = { ...OUR_LAYOUT, cloudInitDrive: "scsi30", takenSlots: ["scsi0", "scsi30"] };

/** Declares every image that is in use, and gives what finds a machine's. */
export function openSources(
  name: string,
  datacenter: Datacenter,
  files: Files,
  parent: pulumi.Resource,
): (machine: PlannedMachine) => Source {
  const { settings } = datacenter;
  const sources = new Map(
    imagesInUse(settings).map(([path, image]) => {
      const suffix = imageSuffix(settings, image);
      const source = image.template
        ? existingTemplate(`${name}-source${suffix}`, datacenter, { path, template: image.template }, parent)
        : cloudImage(`${name}-image${suffix}`, { datacenter, files }, image, parent);
      return [suffix, source];
    }),
  );
  return ({ settings: { image = settings.image, machine, bios } }) => {
    const source = sources.get(imageSuffix(settings, image))!;
    const lacksIde = machine?.includes("q35") || bios === "ovmf";
    return lacksIde && !image.template ? { ...source, layoutOn: () => pulumi.output(WITHOUT_IDE) } : source;
  };
}

function existingTemplate(
  name: string,
  { access, proxmox, ready }: Datacenter,
  { path, template }: { path: string; template: string },
  parent: pulumi.Resource,
): Source {
  // The provider overwrites this first guess with what it finds.
  const layout = { ...OUR_LAYOUT, vmId: Number(template) || 0, host: proxmox.hosts[0]! };
  const inputs = { access, template, layout, copies: [], path: `${path}.template` };
  const found = apiResource(sourceTemplate, name, inputs, { parent, dependsOn: [ready] });
  const layouts = pulumi.all([found.layout, unlessAbsent(found.copies)]);
  const on = (host: pulumi.Input<string>): pulumi.Output<Layout> =>
    pulumi.all([layouts, host]).apply(([[first, copies = []], known]) => layoutOn([first, ...copies], known));
  return {
    layoutOn: on,
    editionOn: (host) => on(host).apply(({ vmId, edition }) => `${vmId} ${edition}`),
    readyOn: () => after(found),
  };
}

function cloudImage(
  name: string,
  { datacenter, files }: { datacenter: Datacenter; files: Files },
  wanted: ImageSettings,
  parent: pulumi.Resource,
): Source {
  const { settings, plan, filePrefix, ready } = datacenter;
  const { url, file, checksum } = wanted;
  const datastoreId = imageDatastore(settings);
  const origin = url ? new URL(url).pathname : file!;
  const edition = editionOf(wanted);
  // A signed address has its login in the query.
  const hasLogin = /@|\?/.test(url ?? "");
  // Ubuntu's .img files are qcow2, and Proxmox checks the content against the ending.
  const format = /\.(raw|vmdk)$/.exec(origin)?.[1] ?? "qcow2";
  // With the host in the name, two hosts never share one file on shared storage.
  const fileName = (host: pulumi.Input<string>): pulumi.Output<string> =>
    pulumi.interpolate`${filePrefix}-${host}-${edition}.${format}`;

  // A literal id, not the resource's: replacing the image must not reach the VMs made from it.
  const imageOn = (host: pulumi.Input<string>): pulumi.Output<string> =>
    pulumi.interpolate`${datastoreId}:import/${fileName(host)}`;

  function image(nodeName: string, fullName: string, common: pulumi.CustomResourceOptions): pulumi.Resource {
    const place = { nodeName, datastoreId, contentType: "import" };
    const opts = { ...common, parent, deleteBeforeReplace: true };
    const seconds = datacenter.proxmox.timeouts.create;
    return url
      ? new proxmoxve.download.File(
          fullName,
          {
            ...place,
            url: hasLogin ? pulumi.secret(url) : url,
            fileName: fileName(nodeName),
            checksum: checksum?.digest,
            checksumAlgorithm: checksum?.algorithm,
            uploadTimeout: seconds,
            // A "latest" address must not look like an edit; a file of this name can only be our own.
            overwrite: false,
            overwriteUnmanaged: true,
          },
          { ...opts, ...(hasLogin && { additionalSecretOutputs: ["url"] }) },
        )
      : new proxmoxve.FileLegacy(
          fullName,
          { ...place, sourceFile: { path: file!, fileName: fileName(nodeName) }, timeoutUpload: seconds },
          // The name follows the content. The provider would also upload again for a new modification time.
          pulumi.mergeOptions(opts, { ignoreChanges: ["sourceFile.changed"] }),
        );
  }
  const users = allMachines(plan).filter((it) => digest(it.settings.image ?? settings.image) === digest(wanted));
  const hosts = [...new Set(users.flatMap((machine) => machine.hosts))];
  const images = new Map(
    hosts.map((host) => [
      host,
      files.declare(`${name}-${host}`, { host, id: imageOn(host) }, (...rest) => image(host, ...rest)),
    ]),
  );
  return {
    layoutOn: () => pulumi.output(OUR_LAYOUT),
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
