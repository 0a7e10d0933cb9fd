import { boot } from "../guests";
import { gateway, storageNetwork } from "../network";
import { scratchDirectory } from "../paths";
import { Access } from "./access";
import { fail } from "./api/errors";
import type { LoggedRequest } from "./api/server";
import { Faults } from "./faults";
import { type Certificate, createAuthority, issueHostCertificate } from "./host/certificates";
import type { Version } from "./privileges";
import { GiB, Storage, type StorageOptions } from "./storage";
import { Tasks } from "./tasks";
import type { Vm } from "./vm/vm";
import { Volumes } from "./volumes";

export const network = { bridge: "vmbr0", prefix: 24, gateway, domain: "lab" };

const STATISTICS_MS = 10_000;

const addresses: Record<string, string> = {
  "london-a": "192.168.100.2",
  "london-b": "192.168.100.3",
  "london-c": "192.168.100.4",
};

export interface DatacenterOptions extends StorageOptions {
  /** Default: 9. */
  version?: Version;
  /** Any of london-a, london-b and london-c. Default: london-a. */
  hosts?: string[];
  /** Each host's memory. Default: 128. */
  memoryGiB?: number;
  /** PCI resource mappings, each with the hosts that have the device. */
  pciMappings?: Record<string, string[]>;
  /** SDN vnets, each with its zone. All are on the same segment as vmbr0. */
  vnets?: Record<string, string>;
  /** Gives each host vmbr1, on the lab's storage network. */
  storageBridge?: boolean;
  /** Shows each guest its VM's further SCSI disks, as loop devices. */
  blockDevices?: boolean;
  /** How long the allocation of one disk takes. Default: 700. */
  allocationMs?: number;
  /** Stands in for real guests. */
  boot?: typeof boot;
}

export interface Host {
  name: string;
  address: string;
  online: boolean;
  cpus: number;
  memory: number;
  certificate: Certificate;
}

/** All that the hosts of one Proxmox cluster know. */
export class Datacenter {
  readonly directory = scratchDirectory("proxmox");
  readonly caFile = createAuthority(this.directory);
  readonly faults = new Faults();
  readonly tasks = new Tasks(this.faults);
  readonly vms = new Map<number, Vm>();
  readonly requests: LoggedRequest[] = [];
  /** Each time that two running VMs had one disk, which Proxmox allows and no file system survives. */
  readonly sharedDisks: string[] = [];
  readonly version: Version;
  readonly hosts: Host[];
  readonly access: Access;
  readonly storage: Storage;
  readonly volumes: Volumes;
  readonly pciMappings: Record<string, string[]>;
  readonly vnets: Record<string, string>;
  /** The MTU of each. */
  readonly bridges: Record<string, number>;
  readonly hasBlockDevices: boolean;
  readonly boot: typeof boot;
  private statistics = { takenAt: 0, byId: new Map<number, object>() };

  constructor(options: DatacenterOptions) {
    this.version = options.version ?? "9";
    this.hosts = (options.hosts ?? ["london-a"]).map((name) => {
      const address = addresses[name] ?? fail(`The lab has no host ${name}, only ${Object.keys(addresses).join(", ")}`);
      const certificate = issueHostCertificate(this.directory, name, address);
      return { name, address, certificate, online: false, cpus: 32, memory: (options.memoryGiB ?? 128) * GiB };
    });
    this.access = new Access(this.version);
    this.storage = new Storage(this.directory, this.version, options);
    this.volumes = new Volumes(options.allocationMs ?? 700);
    this.pciMappings = options.pciMappings ?? {};
    this.vnets = options.vnets ?? {};
    this.bridges = {
      [network.bridge]: 1500,
      ...(options.storageBridge && { [storageNetwork.bridge]: storageNetwork.mtu }),
    };
    this.hasBlockDevices = options.blockDevices ?? false;
    this.boot = options.boot ?? boot;
  }

  host(name: string): Host {
    return (
      this.hosts.find((host) => host.name === name) ??
      fail(`hostname lookup '${name}' failed - failed to get address info for: ${name}: Name or service not known`)
    );
  }

  statusOf({ name, online }: Host): "online" | "unknown" | "offline" {
    return !online ? "offline" : this.faults.unreportedHosts.has(name) ? "unknown" : "online";
  }

  vmsOn(host: string): Vm[] {
    return [...this.vms.values()].filter((vm) => vm.host === host);
  }

  requireQuorum(): void {
    if (this.faults.noQuorum) fail("cluster not ready - no quorum?");
  }

  get nameservers(): string[] {
    return this.faults.nameservers ?? [gateway];
  }

  /** Where the privileges on a bridge or vnet are checked. */
  bridgePath(bridge: string): string {
    return `/sdn/zones/${this.vnets[bridge] ?? "localnetwork"}/${bridge}`;
  }

  /** What pvestatd last saw under this id. It looks every 10 s, and forgets no VM that has been deleted. */
  statisticsOf(id: number): object | undefined {
    if (Date.now() - this.statistics.takenAt >= STATISTICS_MS) {
      this.statistics.takenAt = Date.now();
      for (const vm of this.vms.values()) {
        this.statistics.byId.set(vm.id, { ...vm.summary, maxcpu: vm.cpus, template: +vm.template });
      }
    }
    return this.statistics.byId.get(id);
  }

  nextId(): number {
    let id = 100;
    while (this.vms.has(id)) id++;
    return id;
  }

  /** Removes a VM with these volumes, its place in a pool and its ACL entries. */
  remove(vm: Vm, volumes = this.volumes.ownedBy(vm.id)): void {
    this.volumes.free(volumes);
    this.vms.delete(vm.id);
    for (const pool of this.access.pools.values()) pool.vms.delete(vm.id);
    this.access.acl = this.access.acl.filter(({ path }) => path !== `/vms/${vm.id}`);
  }
}
