import type { Call } from "../api/call";
import { badParameters, fail } from "../api/errors";
import { oneOf, text, vmId } from "../api/parameters";
import { type Route, route } from "../api/router";
import type { Vm } from "../vm/vm";
import { summariseHost } from "./nodes";
import { usedBytes, visibleStores } from "./storage";

export function vmResource(call: Call, vm: Vm): object {
  const { datacenter } = call;
  const pool = datacenter.access.poolOf(vm.id);
  const place = { id: `qemu/${vm.id}`, type: "qemu", node: vm.host, vmid: vm.id };
  return {
    ...place,
    status: "unknown",
    ...(datacenter.statusOf(datacenter.host(vm.host)) === "online" && datacenter.statisticsOf(vm.id)),
    hastate: vm.haState,
    tags: vm.config.tags,
    lock: vm.config.lock,
    pool: pool && call.can(`/pool/${pool}`, "Pool.Audit") ? pool : undefined,
  };
}

function storageResources(call: Call): object[] {
  return call.datacenter.hosts.flatMap((host) =>
    visibleStores(call).map((store) => ({
      id: `storage/${host.name}/${store.id}`,
      type: "storage",
      node: host.name,
      storage: store.id,
      plugintype: store.type,
      content: store.content.join(","),
      shared: +store.shared,
      status: call.datacenter.statusOf(host) === "online" ? "available" : "unknown",
      maxdisk: store.bytes,
      disk: usedBytes(call, host.name, store),
    })),
  );
}

function visibleMappings(call: Call): { id: string; map: string[] }[] {
  return Object.entries(call.datacenter.pciMappings)
    .filter(([id]) => call.can(`/mapping/pci/${id}`, "Mapping.Audit", "Mapping.Use", "Mapping.Modify"))
    .map(([id, hosts]) => ({ id, map: hosts.map((host) => `id=10de:2204,node=${host},path=0000:01:00.0`) }));
}

export const clusterRoutes: Route[] = [
  route("GET /cluster/resources", { type: oneOf("vm", "storage", "node", "sdn").optional() }, (call, { type }) => {
    const { vms, hosts } = call.datacenter;
    const resources = {
      vm: [...vms.values()].filter(({ id }) => call.can(`/vms/${id}`, "VM.Audit")).map((vm) => vmResource(call, vm)),
      node: hosts.map((host) => summariseHost(call, host)),
      storage: storageResources(call),
    };
    return Object.entries(resources).flatMap(([kind, entries]) => (kind === (type ?? kind) ? entries : []));
  }),

  route("GET /cluster/status", {}, (call) => {
    call.require("/", "Sys.Audit");
    const { hosts, faults } = call.datacenter;
    const nodes = hosts.map(({ name, address, online }, index) => ({
      id: `node/${name}`,
      type: "node",
      name,
      ip: address,
      online: +online,
      local: +(index === 0),
      nodeid: hosts.length > 1 ? index + 1 : 0,
    }));
    const cluster = { id: "cluster", type: "cluster", name: "london", nodes: hosts.length, quorate: +!faults.noQuorum };
    return hosts.length > 1 || faults.noQuorum ? [cluster, ...nodes] : nodes;
  }),

  // Needs no privilege, so it also tells of a VM that the caller cannot see.
  route("GET /cluster/nextid", { vmid: vmId.optional() }, ({ datacenter }, { vmid = datacenter.nextId() }) => {
    if (datacenter.vms.has(vmid)) throw badParameters({ vmid: `VM ${vmid} already exists` });
    return String(vmid);
  }),

  // SDN.Use is not enough to be told a vnet's zone.
  route("GET /cluster/sdn/vnets", {}, (call) =>
    Object.entries(call.datacenter.vnets)
      .filter(([vnet]) => call.can(call.datacenter.bridgePath(vnet), "SDN.Audit", "SDN.Allocate"))
      .map(([vnet, zone]) => ({ vnet, zone, type: "vnet" })),
  ),

  route("GET /cluster/mapping/pci", { "check-node": text.optional() }, visibleMappings),

  route("GET /cluster/mapping/pci/{id}", {}, (call) => {
    const id = call.segment("id");
    call.require(`/mapping/pci/${id}`, "Mapping.Audit", "Mapping.Use", "Mapping.Modify");
    return visibleMappings(call).find((mapping) => mapping.id === id) ?? fail(`mapping '${id}' not found`);
  }),
];
