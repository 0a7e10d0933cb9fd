import { createHash } from "node:crypto";
import { statSync } from "node:fs";
import * as pulumi from "@pulumi/pulumi";
import { after, type Prerequisites } from "../../pulumi/after";
import type { Late } from "../../pulumi/declare-late";
import type { ImageSettings } from "../../settings/image";
import { libvirtNetwork, type LibvirtSettings } from "../../settings/libvirt";
import { type HypervisorArgs, unlessDue } from "../hypervisor";
import { volumePrefix } from "./control";
import { type Connection, Virsh } from "./virsh";
import { poolXml } from "./xml";

/** A host that is ready for machines. */
export interface Host extends Connection, HypervisorArgs {
  /** The pool's directory on the host. */
  poolPath: pulumi.Output<string>;
  /** The name of the present image's volume. */
  base: pulumi.Output<string>;
  /** Makes volumes one step after another: libvirt rereads the pool after an upload, unless it is busy with another. */
  oneAtATime(isDue: pulumi.Output<boolean>, make: (earlier: Prerequisites) => Late<Virsh>): Late<Virsh>;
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
  const pool = new Virsh(`${name}-libvirt-pool`, connection, { ...shared, step: "host", variables }, { parent });

  const { url = "", file = "", checksum } = args.settings.image;
  const bases = pulumi.interpolate`${args.clusterId.apply(volumePrefix)}base_`;
  const base = pulumi.interpolate`${bases}${editionOf(args.settings.image)}.qcow2`;
  const source = { URL: url, FILE: file, ALGORITHM: checksum?.algorithm ?? "", DIGEST: checksum?.digest ?? "" };
  const image = new Virsh(
    `${name}-libvirt-image`,
    connection,
    { ...shared, step: "image", variables: { ...source, BASE: base, BASES: bases } },
    { parent, dependsOn: [pool] },
  );

  let last = after();
  return {
    ...args,
    libvirt,
    poolPath: pool.result,
    base,
    image,
    idle: () => after(image, last),
    oneAtATime(isDue, make) {
      const step = make(after(image, last));
      last = unlessDue(isDue, step(after), last);
      return step;
    },
  };
}

/** A file's size stands in for its content, which would take seconds to read in every preview. */
function editionOf({ url, file, checksum }: ImageSettings): string {
  const source = [url, checksum?.digest, file, file && statSync(file).size];
  return createHash("sha256").update(JSON.stringify(source)).digest("hex").slice(0, 8);
}
