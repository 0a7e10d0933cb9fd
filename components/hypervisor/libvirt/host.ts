import { createHash } from "node:crypto";
import { statSync } from "node:fs";
import * as pulumi from "@pulumi/pulumi";
import { after, type Prerequisites } from "../../pulumi/after";
import type { Late } from "../../pulumi/declare-late";
import { groupSettings, imagesInUse, imageSuffix } from "../../settings/group-settings";
import type { ImageSettings } from "../../settings/image";
import { libvirtNetwork, type LibvirtSettings } from "../../settings/libvirt";
import type { PlannedMachine } from "../../settings/plan";
import type { HypervisorArgs } from "../hypervisor";
import { volumePrefix } from "./control";
import { type Connection, Virsh, type VirshStep } from "./virsh";
import { poolXml } from "./xml";

/** A host that is ready for machines. */
export interface Host extends Connection, HypervisorArgs {
  /** The pool's directory on the host. */
  poolPath: pulumi.Output<string>;
  /** The name of the volume with that machine's present image. */
  baseOf(machine: PlannedMachine): pulumi.Output<string>;
  /** Makes volumes one step after another: libvirt rereads the pool after an upload, unless it is busy with another. */
  oneAtATime(make: (earlier: Prerequisites) => Late<Virsh>): Late<Virsh>;
  /** Done when every such step so far is. */
  idle(): Prerequisites;
  image: pulumi.Resource;
}

export function openHost(name: string, args: HypervisorArgs, libvirt: LibvirtSettings, parent: pulumi.Resource): Host {
  const connection = { libvirt, clusterId: args.clusterId };
  const uuid = args.clusterId.apply((id) => `6b756265-7374-4ead-8000-${id.padStart(12, "0")}`);
  const path = libvirt.poolPath ?? `/var/lib/libvirt/images/${libvirt.pool}`;
  const variables = {
    POOL_UUID: uuid,
    POOL_XML: uuid.apply((known) => poolXml(libvirt.pool, known, path)),
    POOL_PATH: libvirt.poolPath ?? "",
    NETWORK: libvirtNetwork(libvirt) ?? "",
  };
  const shared = { subject: "libvirt", deletes: true };
  // Another script runs its step again.
  const again = (own: object): VirshStep["variables"] =>
    args.siteLosses.apply((count) => ({ ...own, ...(count > 0 && { SITE_LOSSES: count }) }));
  const ofPool = { ...shared, step: "host", variables: again(variables) } as const;
  const pool = new Virsh(`${name}-libvirt-pool`, connection, ofPool, { parent });

  // One after another, as below. Each image's volumes have names that open alike, so that it sweeps no other's.
  const { settings } = args;
  const volumes = new Map<string, pulumi.Output<string>>();
  let image: pulumi.Resource = pool;
  for (const [, wanted] of imagesInUse(settings)) {
    const { url = "", file = "", checksum } = wanted;
    const suffix = imageSuffix(settings, wanted);
    const bases = pulumi.interpolate`${args.clusterId.apply(volumePrefix)}${suffix}base_`;
    const base = pulumi.interpolate`${bases}${editionOf(wanted)}.qcow2`;
    const source = { URL: url, FILE: file, ALGORITHM: checksum?.algorithm ?? "", DIGEST: checksum?.digest ?? "" };
    const step = { ...shared, step: "image", variables: again({ ...source, BASE: base, BASES: bases }) } as const;
    image = new Virsh(`${name}-libvirt-image${suffix}`, connection, step, { parent, dependsOn: [image] });
    volumes.set(suffix, base);
  }

  let last = after();
  return {
    ...args,
    libvirt,
    poolPath: pool.result,
    baseOf: (machine) => volumes.get(imageSuffix(settings, machine.settings.image ?? settings.image))!,
    image,
    idle: () => after(image, last),
    oneAtATime(make) {
      const step = make(after(image, last));
      last = step(after);
      return step;
    },
  };
}

/** With that machine's own bridge and guest. */
export function hostFor(host: Host, machine: PlannedMachine): Host {
  const resolvedSettings = host.resolvedSettings.apply((known) => groupSettings(known, machine));
  return { ...host, libvirt: groupSettings(host.settings, machine).libvirt!, resolvedSettings };
}

/** A file's size stands in for its content, which would take seconds to read in every preview. */
function editionOf({ url, file, checksum }: ImageSettings): string {
  const source = [url, checksum?.digest, file, file && statSync(file).size];
  return createHash("sha256").update(JSON.stringify(source)).digest("hex").slice(0, 8);
}
