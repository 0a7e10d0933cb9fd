import { createHash } from "node:crypto";
import type { Guest, Seed } from "../../guests";
import { scratchDirectory } from "../../paths";
import { fail } from "../api/errors";
import { groupOf } from "./options";
import { type Drive, isDriveKey, parseDrive, parseNic, parseProperties, parseSize } from "./properties";

export type Config = Record<string, string | number>;
/** Edits to a config. `undefined` deletes the option. */
export type Changes = Record<string, string | number | undefined>;

export interface PowerEvent {
  /** A `shutdown` asks the guest; a `stop` pulls the plug. A reboot is a shutdown and a start. */
  action: "start" | "shutdown" | "stop";
  at: number;
}

const liveOptions =
  /^(name|description|tags|onboot|protection|startup|shares|cpulimit|cpuunits|tablet|(net|unused)\d+)$/;

function merge(config: Config, changes: Changes): Config {
  const entries = Object.entries({ ...config, ...changes });
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined && value !== "")) as Config;
}

export class Vm {
  /** Edits that wait for the next start. */
  pending: Changes = {};
  /** Started, and not yet halted by Proxmox. */
  started = false;
  /** Absent while the VM is stopped, and when nothing boots in it. */
  guest?: Guest;
  /** The cloud-init files of the last start. */
  seed?: Seed;
  /** Set while HA manages the VM: the state that it was last asked for. */
  haState?: "started" | "stopped" | "error";
  readonly powerEvents: PowerEvent[] = [];
  readonly pluggedDisks = scratchDirectory("plugged");
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    readonly id: number,
    public host: string,
    /** What is in force, in Proxmox's normal form. */
    public config: Config,
  ) {}

  get name(): string {
    return this.option("name") ?? `VM ${this.id}`;
  }

  /** A guest that powers itself off stops its VM. */
  get running(): boolean {
    return this.started && this.guest?.running !== false;
  }

  get template(): boolean {
    return this.config.template === 1;
  }

  get starts(): number {
    return this.powerEvents.filter(({ action }) => action === "start").length;
  }

  get cpus(): number {
    return Number(this.config.cores ?? 1) * Number(this.config.sockets ?? 1);
  }

  get memoryBytes(): number {
    return Number(this.config.memory ?? 512) * 1024 ** 2;
  }

  get agentEnabled(): boolean {
    return parseProperties(this.option("agent"), "enabled").enabled === "1";
  }

  get mac(): string | undefined {
    const nic = this.option("net0");
    return nic && parseNic(nic).macaddr;
  }

  get drives(): [string, Drive][] {
    const keys = Object.keys(this.config).filter(isDriveKey).sort();
    return keys.map((key) => [key, parseDrive(String(this.config[key]))]);
  }

  /** What the lists of VMs and a VM's own status have in common. */
  get summary(): object {
    const startedAt = this.powerEvents.at(-1)?.at ?? 0;
    const disk = this.drives.find(([key, { media }]) => media !== "cdrom" && !/^(efi|tpm)/.test(key))?.[1];
    return {
      vmid: this.id,
      name: this.name,
      status: this.running ? "running" : "stopped",
      tags: this.config.tags,
      lock: this.config.lock,
      maxmem: this.memoryBytes,
      mem: this.running ? this.memoryBytes : 0,
      maxdisk: parseSize(disk?.size ?? "0"),
      uptime: this.running ? Math.floor((Date.now() - startedAt) / 1000) : 0,
    };
  }

  /** The config as it will be after the next start. */
  get upcoming(): Config {
    return merge(this.config, this.pending);
  }

  get digest(): string {
    return createHash("sha1")
      .update(JSON.stringify([this.config, this.upcoming]))
      .digest("hex");
  }

  option(key: string): string | undefined {
    return this.config[key]?.toString();
  }

  checkEditable(digest?: string): void {
    if (digest && digest !== this.digest) fail("checksum mismatch (file change by other user?)");
    if (this.config.lock) fail(`VM is locked (${this.config.lock})`);
  }

  checkUnprotected(key: string): void {
    if (!this.config.protection || !(key in this.config)) return;
    if (key.startsWith("unused")) fail(`can't remove unused disk '${this.option(key)}' - protection mode enabled`);
    if (isDriveKey(key)) fail(`can't remove drive '${key}' - protection mode enabled`);
  }

  get bootOrder(): string[] {
    return parseProperties(this.option("boot"), "legacy").order?.split(";") ?? [];
  }

  bootsFrom(key: string): boolean {
    return this.bootOrder[0] === key;
  }

  /** Applies what it can now. On a running VM the rest waits. */
  change(changes: Changes): void {
    for (const [key, value] of Object.entries(changes)) {
      delete this.pending[key];
      if (value === this.config[key]) continue;
      if (this.running && !this.appliesLive(key, value)) this.pending[key] = value;
      else this.config = merge(this.config, { [key]: value });
    }
  }

  applyPending(): void {
    [this.config, this.pending] = [this.upcoming, {}];
  }

  /** Runs one action at a time, as the lock on a VM's config file makes Proxmox do. */
  exclusively(action: () => void | Promise<void>): Promise<void> {
    const result = this.queue.then(action);
    this.queue = result.catch(() => undefined);
    return result;
  }

  /** By default disks and NICs are hot-plugged, but neither memory nor CPUs. */
  private appliesLive(key: string, value: Changes[string]): boolean {
    if (liveOptions.test(key) || groupOf(key) === "Cloudinit") return true;
    if (key === "balloon") return (value === 0) === (this.config.balloon === 0);
    if (!isDriveKey(key)) return false;
    const old = this.option(key);
    const isPluggable = /^(scsi|virtio)/.test(key) && /^1$|disk/.test(this.option("hotplug") ?? "1");
    if (old === undefined || value === undefined) return isPluggable && !this.bootsFrom(key);
    const [before, after] = [parseDrive(old), parseDrive(String(value))];
    if (before.file !== after.file && after.media !== "cdrom") return isPluggable && !this.bootsFrom(key);
    return ["aio", "cache", "discard", "iothread", "queues", "ssd"].every((field) => before[field] === after[field]);
  }
}
