import { mkdirSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { fail } from "./api/errors";
import type { Version } from "./privileges";

export const GiB = 1024 ** 3;

export interface Store {
  id: string;
  type: "dir" | "nfs" | "lvmthin";
  content: string[];
  /** Only file-based stores have one. */
  path?: string;
  shared: boolean;
  bytes: number;
}

export interface StoredFile {
  volid: string;
  type: string;
  name: string;
  /** Where the lab keeps it. */
  path: string;
  size: number;
}

export interface StorageOptions {
  /** Adds `shared`, an NFS store for disks and files that every host sees. */
  sharedStorage?: boolean;
  /** Adds `disks`, a directory store, on which a linked clone holds on to its template. */
  directoryStorage?: boolean;
  /** The size of each datastore. Default: 1024. */
  storageGiB?: number;
}

/** The subdirectory of each type of file, and the names that Proxmox recognises there. */
export const fileTypes: Record<string, { directory: string; names: RegExp }> = {
  iso: { directory: "template/iso", names: /.\.(iso|img)$/i },
  import: { directory: "import", names: /^[\w.+=-]+\.(ova|qcow2|raw|vmdk)$/ },
  snippets: { directory: "snippets", names: /./ },
};

export function splitVolumeId(volid: string): { storeId: string; name: string } {
  const [, storeId, name] = /^([a-z][\w.-]*[a-z0-9]):(.+)$/i.exec(volid) ?? [];
  return storeId && name ? { storeId, name } : fail(`unable to parse volume ID '${volid}'`);
}

/** The datastores of a fresh install, and their files. Those are real, so that the hosts' sshd can write them. */
export class Storage {
  readonly stores: Store[];
  readonly sharedDirectory: string;

  constructor(
    private readonly directory: string,
    version: Version,
    options: StorageOptions,
  ) {
    const sized = { shared: false, bytes: (options.storageGiB ?? 1024) * GiB };
    const content = ["backup", "iso", "vztmpl", ...(version === "9" ? ["import"] : [])];
    this.stores = [
      { ...sized, id: "local", type: "dir", path: "/var/lib/vz", content },
      { ...sized, id: "local-lvm", type: "lvmthin", content: ["images", "rootdir"] },
    ];
    if (options.directoryStorage) {
      this.stores.push({ ...sized, id: "disks", type: "dir", path: "/mnt/disks", content: ["images"] });
    }
    if (options.sharedStorage) {
      this.stores.push({
        ...sized,
        id: "shared",
        type: "nfs",
        path: "/mnt/pve/shared",
        content: ["images"],
        shared: true,
      });
    }
    this.sharedDirectory = join(directory, "shared");
    mkdirSync(this.sharedDirectory);
  }

  store(id: string): Store {
    return this.stores.find((store) => store.id === id) ?? fail(`storage '${id}' does not exist`);
  }

  /** The directory that stands for `/` on a host. */
  rootOf(host: string): string {
    return join(this.directory, host);
  }

  pathOf(host: string, store: Store, type: string, name = ""): string {
    const subdirectory = fileTypes[type]?.directory;
    if (!store.path || !subdirectory) fail(`unable to parse volume name '${type}/${name}'`);
    return join(store.shared ? this.sharedDirectory : join(this.rootOf(host), store.path), subdirectory, name);
  }

  /** Activates the store, which makes the directories of its enabled types, and lists the files of those types only. */
  files(host: string, store: Store): StoredFile[] {
    return store.content
      .filter((type) => type in fileTypes)
      .flatMap((type) => {
        const directory = this.pathOf(host, store, type);
        mkdirSync(directory, { recursive: true });
        return readdirSync(directory)
          .filter((name) => fileTypes[type]?.names.test(name))
          .flatMap((name) => this.find(host, `${store.id}:${type}/${name}`) ?? []);
      });
  }

  find(host: string, volid: string): StoredFile | undefined {
    const { storeId, name: volume } = splitVolumeId(volid);
    const [, type, name] = /^(iso|import|snippets)\/([^/]+)$/.exec(volume) ?? [];
    if (!type || !name) return undefined;
    const path = this.pathOf(host, this.store(storeId), type, name);
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats?.isFile() ? { volid, type, name, path, size: stats.size } : undefined;
  }

  file(host: string, volid: string): StoredFile {
    return this.find(host, volid) ?? fail(`volume '${volid}' does not exist`);
  }
}

/** The size of the disk inside an image file, whose content must match its extension. */
export function virtualSize(name: string, image: Buffer): number {
  if (!name.endsWith(".qcow2")) return image.length;
  if (image.length < 32 || image.toString("latin1", 0, 4) !== "QFI\xfb") {
    fail(`qemu-img: Could not open '${name}': Image is not in qcow2 format`);
  }
  return Number(image.readBigUInt64BE(24));
}
