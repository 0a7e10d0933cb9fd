import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { ownerOf } from "../access";
import type { Call } from "../api/call";
import { badParameters } from "../api/errors";
import { integer, text } from "../api/parameters";
import { type Route, route } from "../api/router";
import { type Datacenter, type Host, network } from "../datacenter";
import { GiB } from "../storage";
import type { Task } from "../tasks";

const releases = { "8.4": { release: "8.4", version: "8.4.1" }, "9": { release: "9.2", version: "9.2.1" } };

function versionOf({ datacenter }: Call): object {
  const { release, version } = releases[datacenter.version];
  return { release, version: datacenter.faults.reportedVersion ?? version, repoid: "0123456789abcdef" };
}

function usedMemory(datacenter: Datacenter, host: Host): number {
  const running = datacenter.vmsOn(host.name).filter((vm) => vm.running);
  return Math.min(
    host.memory,
    running.reduce((sum, vm) => sum + vm.memoryBytes, 2 * GiB),
  );
}

/** Anyone sees that a host exists; its figures need Sys.Audit. */
export function summariseHost(call: Call, host: Host): object {
  const { name, cpus, memory } = host;
  const status = call.datacenter.statusOf(host);
  const figures = { maxcpu: cpus, cpu: 0.01, maxmem: memory, mem: usedMemory(call.datacenter, host), uptime: 86400 };
  return {
    id: `node/${name}`,
    type: "node",
    node: name,
    status,
    ...(status === "online" && call.can(`/nodes/${name}`, "Sys.Audit") && figures),
  };
}

function describeCertificate(filename: string, pem: string): object {
  const { fingerprint256, subject, issuer, subjectAltName, validFrom, validTo } = new X509Certificate(pem);
  return {
    filename,
    pem,
    fingerprint: fingerprint256,
    subject: `/${subject.replaceAll("\n", "/")}`,
    issuer: `/${issuer.replaceAll("\n", "/")}`,
    san: subjectAltName?.split(", ").map((name) => name.replace(/^[^:]+:/, "")) ?? [],
    notbefore: Date.parse(validFrom) / 1000,
    notafter: Date.parse(validTo) / 1000,
  };
}

function taskInPath(call: Call): Task {
  const task = call.datacenter.tasks.get(call.segment("upid"));
  if (call.user !== task.user && call.user !== ownerOf(task.user)) call.require(`/nodes/${task.node}`, "Sys.Audit");
  return task;
}

export const nodeRoutes: Route[] = [
  route("GET /version", {}, versionOf),
  route("GET /nodes/{node}/version", {}, versionOf),

  route("GET /nodes", {}, (call) =>
    call.datacenter.hosts.map((host) => ({
      ...summariseHost(call, host),
      ssl_fingerprint: new X509Certificate(host.certificate.cert).fingerprint256,
    })),
  ),

  route("GET /nodes/{node}/status", {}, (call) => {
    const { host, datacenter } = call;
    call.require(`/nodes/${host.name}`, "Sys.Audit");
    const used = usedMemory(datacenter, host);
    return {
      pveversion: `pve-manager/${releases[datacenter.version].version}/0123456789abcdef`,
      uptime: 86400,
      cpu: 0.01,
      cpuinfo: { cpus: host.cpus, cores: host.cpus / 2, sockets: 1, model: "Lab CPU" },
      memory: { total: host.memory, used, free: host.memory - used },
    };
  }),

  route("GET /nodes/{node}/network", { type: text.optional() }, (call, { type }) => {
    const { address } = call.host;
    const { bridge: iface, prefix, gateway } = network;
    const up = { active: 1, families: ["inet"], method6: "manual" };
    const port = { ...up, iface: "eno1", type: "eth", method: "manual", exists: 1, priority: 3 };
    const addressing = { method: "static", address, netmask: String(prefix), cidr: `${address}/${prefix}`, gateway };
    const bridge = { ...up, ...addressing, iface, type: "bridge", autostart: 1, bridge_ports: "eno1", priority: 4 };
    const isVisible = (name: string): boolean => call.can(call.datacenter.bridgePath(name), "SDN.Audit", "SDN.Use");
    const further = Object.entries(call.datacenter.bridges)
      .filter(([name]) => name !== iface)
      .map(([name, mtu]) => ({ ...up, iface: name, type: "bridge", method: "manual", mtu: String(mtu) }));
    const own = [port, ...[bridge, ...further].filter((it) => isVisible(it.iface))];
    const vnets = type === "any_bridge" ? Object.keys(call.datacenter.vnets).filter(isVisible) : [];
    return [
      ...own.filter((entry) => entry.type === (type?.replace(/^any_(local_)?/, "") ?? entry.type)),
      ...vnets.map((vnet) => ({ iface: vnet, type: "vnet", active: "1" })),
    ];
  }),

  route("GET /nodes/{node}/dns", {}, (call) => {
    call.require(`/nodes/${call.host.name}`, "Sys.Audit");
    const [dns1, dns2, dns3] = call.datacenter.nameservers;
    return { search: network.domain, dns1, dns2, dns3 };
  }),

  route("GET /nodes/{node}/certificates/info", {}, ({ datacenter, host }) => [
    describeCertificate("pve-root-ca.pem", readFileSync(datacenter.caFile, "utf8")),
    describeCertificate("pve-ssl.pem", host.certificate.cert),
  ]),

  route("GET /nodes/{node}/tasks/{upid}/status", {}, (call) => {
    const { upid, node, pid, type, id, user, startedAt, exitStatus } = taskInPath(call);
    if (Date.now() - startedAt < call.datacenter.faults.taskLagMs) throw badParameters({ upid: "no such task" });
    const status = exitStatus === undefined ? "running" : "stopped";
    return { upid, node, pid, type, id, user, starttime: Math.floor(startedAt / 1000), status, exitstatus: exitStatus };
  }),

  route(
    "GET /nodes/{node}/tasks/{upid}/log",
    { start: integer.optional(), limit: integer.optional() },
    (call, { start = 0, limit = 50 }) =>
      taskInPath(call)
        .log.map((line, index) => ({ n: index + 1, t: line }))
        .slice(start, limit === 0 ? undefined : start + limit),
  ),
];
