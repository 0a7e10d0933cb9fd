import { setTimeout as sleep } from "node:timers/promises";
import type { Disk } from "../guests";
import { fail } from "./api/errors";
import type { Store } from "./storage";

/** A VM's disk, or its cloud-init drive. */
export interface Volume {
  store: Store;
  host: string;
  owner: number;
  /** Such as `vm-100-disk-0`, `base-100-disk-0` or `vm-100-cloudinit`. */
  name: string;
  format: string;
  size: number;
  /** The template's volume, when this one is a linked clone that cannot live without it. */
  base?: Volume;
  /** The operating system on it, if any. */
  disk?: Disk;
  /** Made outside any VM: it has the owner's id in its name, and no config refers to it. */
  isStray?: boolean;
  /** Where its files are now, once a VM has had it plugged in. */
  folder?: string;
  /** Behind its block device, once a guest has had one. */
  file?: string;
}

function nameInStore({ store, owner, name, format, base }: Volume): string {
  return store.path ? `${base ? `${nameInStore(base)}/` : ""}${owner}/${name}.${format}` : name;
}

export function volumeId(volume: Volume): string {
  return `${volume.store.id}:${nameInStore(volume)}`;
}

export function isCloudInit(volume: Volume): boolean {
  return volume.name.endsWith("-cloudinit");
}

const allocationsAtOnce = 4;

export class Volumes {
  private readonly all = new Set<Volume>();
  private readonly allocating = new Map<string, number>();

  constructor(private readonly allocationMs: number) {}

  on(host: string, store?: Store): Volume[] {
    return [...this.all].filter((v) => (v.store.shared || v.host === host) && v.store === (store ?? v.store));
  }

  ownedBy(vmId: number): Volume[] {
    return [...this.all].filter((volume) => volume.owner === vmId);
  }

  find(host: string, volid: string): Volume | undefined {
    return this.on(host).find((volume) => volumeId(volume) === volid);
  }

  get(host: string, volid: string): Volume {
    return this.find(host, volid) ?? fail(`volume '${volid}' does not exist`);
  }

  /** Takes the store's lock for a while. Too many callers at once time out, as they do on a real host. */
  async lock(host: string, store: Store): Promise<void> {
    const key = store.shared ? store.id : `${host}/${store.id}`;
    const waiting = this.allocating.get(key) ?? 0;
    if (waiting >= allocationsAtOnce) {
      if (store.shared) fail(`cfs-lock 'storage-${store.id}' error: got lock request timeout`);
      fail(`can't lock file '/var/lock/pve-manager/pve-storage-${store.id}' - got timeout`);
    }
    this.allocating.set(key, waiting + 1);
    await sleep(this.allocationMs);
    this.allocating.set(key, (this.allocating.get(key) ?? 1) - 1);
  }

  async allocate(wanted: Omit<Volume, "name">, kind: "disk" | "cloudinit", name?: string): Promise<Volume> {
    const { store, host, owner, format } = wanted;
    if (!store.content.includes("images")) fail(`storage '${store.id}' does not support vm images`);
    if (!store.path && format !== "raw") fail(`unsupported format '${format}'`);
    // A cloud-init drive is too small to keep anyone waiting.
    if (kind === "disk") await this.lock(host, store);
    const taken = this.ownedBy(owner).filter((volume) => volume.store === store);
    let index = 0;
    while (taken.some(({ name }) => name.endsWith(`-disk-${index}`))) index++;
    const volume = { ...wanted, name: name ?? `vm-${owner}-${kind === "disk" ? `disk-${index}` : kind}` };
    if (this.find(host, volumeId(volume))) fail(`volume '${volumeId(volume)}' already exists`);
    this.all.add(volume);
    return volume;
  }

  /** Frees all of the volumes, or none. */
  free(volumes: Volume[]): void {
    const used = volumes.find((volume) => [...this.all].some(({ base }) => base === volume));
    if (used) fail(`base volume '${volumeId(used)}' is still in use by linked cloned`);
    for (const volume of volumes) {
      volume.disk?.remove();
      this.all.delete(volume);
    }
  }
}
