import { readFileSync, statSync } from "node:fs";
import { Disk } from "../guests";
import { type Access, superuser } from "./access";
import { fail } from "./api/errors";
import { type Dispatch, router } from "./api/router";
import { type LoggedRequest, serveApi } from "./api/server";
import type { Datacenter } from "./datacenter";
import type { Faults } from "./faults";
import { servePvesh } from "./host/pvesh";
import { createRootLogin, installSshd, type RootLogin, serveSsh } from "./host/sshd";
import { routes } from "./routes";
import { GiB } from "./storage";
import type { Task } from "./tasks";
import { templateHardware, type TemplateShape } from "./templates";
import { attachedVolumes } from "./vm/drives";
import { bootDisk, halt, killGuest } from "./vm/power";
import type { Config, Vm } from "./vm/vm";
import { volumeId } from "./volumes";

export interface HostFile {
  host: string;
  /** Such as `local:snippets/worker.yaml`. */
  id: string;
  type: string;
  content: string;
  mode: number;
}

const tokenUser = "kubestead@pve";

/** The running double, as a test sees it: what is on the hosts, and what an administrator could do there by hand. */
export class Proxmox {
  apiToken = "";
  readonly caFile: string;
  /** `hostKey` is the first host's. */
  readonly ssh: RootLogin & { hostKey: string; hostKeys: Record<string, string> };
  readonly access: Access;
  readonly faults: Faults;
  readonly requests: LoggedRequest[];
  readonly tasks: Task[];
  private readonly firstHost: string;
  private readonly dispatch: Dispatch;
  private readonly services = new Map<string, (() => unknown)[]>();

  constructor(private readonly datacenter: Datacenter) {
    ({ caFile: this.caFile, access: this.access, faults: this.faults, requests: this.requests } = datacenter);
    this.tasks = datacenter.tasks.all;
    this.firstHost = datacenter.hosts[0]?.name ?? fail("Proxmox needs a host");
    this.dispatch = router(datacenter, routes);
    const login = createRootLogin(datacenter.directory);
    const hostKeys = Object.fromEntries(
      datacenter.hosts.map(({ name }) => [name, installSshd(datacenter.storage.rootOf(name), login)]),
    );
    this.ssh = { ...login, hostKeys, hostKey: hostKeys[this.firstHost] ?? "" };
  }

  get vms(): Vm[] {
    return [...this.datacenter.vms.values()].sort((a, b) => a.id - b.id);
  }

  get sharedDisks(): string[] {
    return this.datacenter.sharedDisks;
  }

  vm(idOrName: number | string): Vm {
    return this.vms.find(({ id, name }) => idOrName === id || idOrName === name) ?? fail(`There is no VM ${idOrName}`);
  }

  /** What the VM boots from. A rebuild brings another. */
  systemOf(idOrName: number | string): Disk | undefined {
    return bootDisk(this.datacenter, this.vm(idOrName));
  }

  /** Snippets and images. One on shared storage is listed once, under the first host. */
  files(): HostFile[] {
    const { hosts, storage } = this.datacenter;
    return hosts.flatMap(({ name: host }) =>
      storage.stores
        .filter((store) => !store.shared || host === this.firstHost)
        .flatMap((store) => storage.files(host, store))
        .map(({ volid: id, type, path }) => ({
          host,
          id,
          type,
          content: readFileSync(path, "utf8"),
          mode: statSync(path).mode & 0o777,
        })),
    );
  }

  /** Calls the API as root@pam, as `pvesh` does, and waits for the task that it starts. It is not logged. */
  async pvesh(method: string, path: string, parameters: Config = {}): Promise<unknown> {
    const texts = Object.fromEntries(Object.entries(parameters).map(([key, value]) => [key, String(value)]));
    const data = await this.dispatch(superuser, method, path, texts);
    if (typeof data === "string" && data.startsWith("UPID:")) await this.datacenter.tasks.finish(data);
    return data;
  }

  async createToken(privileges: string[]): Promise<void> {
    await this.pvesh("POST", "/access/users", { userid: tokenUser });
    await this.pvesh("POST", "/access/roles", { roleid: "Kubestead", privs: privileges.join(",") });
    await this.pvesh("PUT", "/access/acl", { path: "/", users: tokenUser, roles: "Kubestead" });
    await this.rotateToken();
  }

  /** Replaces `apiToken`, and revokes the old one. */
  async rotateToken(): Promise<string> {
    const path = `/access/users/${tokenUser}/token/pulumi`;
    if (this.apiToken) await this.pvesh("DELETE", path);
    const { value } = (await this.pvesh("POST", path, { privsep: 0 })) as { value: string };
    return (this.apiToken = `${tokenUser}!pulumi=${value}`);
  }

  /** Someone else's VM: stopped, with an empty disk. */
  async addStranger(
    id: number,
    { host = this.firstHost, config = {} }: { host?: string; config?: Config } = {},
  ): Promise<Vm> {
    const hardware = { name: "stranger", scsi0: "local-lvm:4", net0: "virtio,bridge=vmbr0" };
    await this.pvesh("POST", `/nodes/${host}/qemu`, { vmid: id, ...hardware, ...config });
    return this.vm(id);
  }

  async addTemplate(
    shape: TemplateShape,
    template: { id: number; name: string; host?: string; datastore?: string; config?: Config },
  ): Promise<Vm> {
    const { id, name, host = this.firstHost, datastore = "local-lvm", config } = template;
    const hardware = templateHardware(shape, datastore);
    await this.pvesh("POST", `/nodes/${host}/qemu`, { vmid: id, name, template: 1, ...hardware, ...config });
    const system = attachedVolumes(this.datacenter, this.vm(id)).find(({ key }) => /^(virtio|scsi)0$/.test(key));
    if (system) system.volume.disk = Disk.fromImage(shape);
    return this.vm(id);
  }

  /** Clones a template, linked unless the parameters say `full: 1`, and starts the clone. */
  async cloneByHand(templateId: number, name: string, parameters: Config = {}): Promise<Vm> {
    const clone = { newid: this.datacenter.nextId(), name, ...parameters };
    await this.onVm(templateId, "POST", "/clone", clone);
    await this.start(clone.newid);
    return this.vm(clone.newid);
  }

  start(id: number): Promise<void> {
    return this.onVm(id, "POST", "/status/start");
  }

  powerOff(id: number): Promise<void> {
    return this.onVm(id, "POST", "/status/stop");
  }

  /** Puts a running VM under HA, as `ha-manager add` does. */
  manageByHa(id: number): void {
    this.vm(id).haState = "started";
  }

  /** Someone else's volume with this id in its name, as on storage that two Proxmox clusters share. Returns its id. */
  async addStrayVolume(owner: number, datastore = "local-lvm"): Promise<string> {
    const { storage, volumes } = this.datacenter;
    const wanted = { store: storage.store(datastore), host: this.firstHost, owner, format: "raw", size: GiB };
    return volumeId(await volumes.allocate({ ...wanted, isStray: true }, "disk"));
  }

  /** The ids of the disks that the first host sees. */
  volumes(): string[] {
    return this.datacenter.volumes.on(this.firstHost).map(volumeId);
  }

  /** The guest dies, while Proxmox goes on reporting the VM as running. */
  crashGuest(id: number): Promise<void> {
    return killGuest(this.vm(id));
  }

  async deleteByHand(id: number): Promise<void> {
    await this.powerOff(id);
    await this.onVm(id, "DELETE", "");
  }

  migrateByHand(id: number, target: string): Promise<void> {
    return this.onVm(id, "POST", "/migrate", { target, online: 1, "with-local-disks": 1 });
  }

  async startHost(name: string): Promise<void> {
    const { datacenter } = this;
    const [host, stops] = [datacenter.host(name), [] as (() => unknown)[]];
    this.services.set(name, stops);
    stops.push(await serveApi(datacenter, host, this.dispatch));
    stops.push(await servePvesh(datacenter.storage.rootOf(name), (...call) => this.pvesh(...call)));
    stops.push(await serveSsh(datacenter.storage.rootOf(name), datacenter.storage.sharedDirectory, host.address));
    host.online = true;
    const startingWithHost = datacenter.vmsOn(name).filter((vm) => vm.config.onboot && !vm.template);
    await Promise.all(startingWithHost.map(({ id }) => this.start(id)));
  }

  /** Cuts a host's power: its API, its sshd and its VMs. */
  async stopHost(name: string): Promise<void> {
    const { datacenter } = this;
    datacenter.host(name).online = false;
    for (const stop of this.services.get(name)?.splice(0) ?? []) await stop();
    await Promise.all(this.tasks.filter(({ node }) => node === name).map(({ done }) => done));
    await Promise.all(datacenter.vmsOn(name).map((vm) => vm.exclusively(() => halt(datacenter, vm, "stop"))));
  }

  /** For a host that is off: `pvecm delnode`, and then `rm -r` of its folder under /etc/pve/nodes. */
  removeHost(name: string): void {
    const { datacenter } = this;
    for (const vm of datacenter.vmsOn(name)) datacenter.remove(vm);
    datacenter.hosts.splice(datacenter.hosts.indexOf(datacenter.host(name)), 1);
  }

  async stop(): Promise<void> {
    await Promise.all(this.datacenter.hosts.map(({ name }) => this.stopHost(name)));
  }

  private async onVm(id: number, method: string, action: string, parameters?: Config): Promise<void> {
    await this.pvesh(method, `/nodes/${this.vm(id).host}/qemu/${id}${action}`, parameters);
  }
}
