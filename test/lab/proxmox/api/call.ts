import type { Datacenter, Host } from "../datacenter";
import type { Store } from "../storage";
import type { Work } from "../tasks";
import type { Vm } from "../vm/vm";
import { fail, forbidden } from "./errors";

/** One authenticated request: who asks, and the host, datastore and VM that its path names. */
export class Call {
  constructor(
    readonly datacenter: Datacenter,
    readonly user: string,
    private readonly segments: Record<string, string>,
  ) {}

  segment(name: string): string {
    return this.segments[name] ?? fail(`the route has no {${name}}`);
  }

  get host(): Host {
    return this.datacenter.host(this.segment("node"));
  }

  get store(): Store {
    return this.datacenter.storage.store(this.segment("storage"));
  }

  /** The VM in the path. As on Proxmox, a missing privilege is reported before a missing VM. */
  vm(...anyOf: string[]): Vm {
    return this.vmWithId(Number(this.segment("vmid")), ...anyOf);
  }

  vmWithId(id: number, ...anyOf: string[]): Vm {
    this.require(`/vms/${id}`, ...anyOf);
    const vm = this.datacenter.vms.get(id);
    if (vm?.host === this.host.name) return vm;
    return fail(`Configuration file 'nodes/${this.host.name}/qemu-server/${id}.conf' does not exist`);
  }

  can(path: string, ...anyOf: string[]): boolean {
    const held = this.datacenter.access.permissions(this.user, path);
    return anyOf.some((privilege) => privilege in held);
  }

  require(path: string, ...anyOf: string[]): void {
    if (!this.can(path, ...anyOf)) throw forbidden(path, anyOf.join("|"));
  }

  /** A VM that is being made may also draw on the privileges of the pool it is about to join. */
  requireOnVm(id: number, pool: string | undefined, ...anyOf: string[]): void {
    if (pool === undefined || !this.can(`/pool/${pool}`, ...anyOf)) this.require(`/vms/${id}`, ...anyOf);
  }

  /** Starts a background task on the host in the path, and returns its UPID. */
  task(type: string, id: string | number, work: Work, undo?: () => void): string {
    return this.datacenter.tasks.start({ node: this.host.name, user: this.user, type, id: String(id) }, work, undo);
  }
}
