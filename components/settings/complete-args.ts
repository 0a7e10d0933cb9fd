import type { ClusterArgs, ImageConfig, ProxmoxConfig } from "./args";

type Lacking<Keys, OneOf, Section> = [Keys & OneOf] extends [never] ? Section : unknown;

/** A value of the type `object` says nothing of its keys, and so is checked only at run time. */
type Opaque<Given> = object extends Given
  ? string extends Given
    ? never
    : keyof Given extends never
      ? Given
      : never
  : never;

/**
 * Args that have an image and a hypervisor. The keys themselves stay optional, so that args can be built in parts:
 * it is enough that the type of what is given has them.
 */
export type Complete<Args extends ClusterArgs, Keys extends keyof Args, Given> =
  | (Pick<Args, Keys> &
      Lacking<Keys, "image", { image: ImageConfig }> &
      Lacking<Keys, "proxmox" | "libvirt", { proxmox: ProxmoxConfig }>)
  | Opaque<Given>;
