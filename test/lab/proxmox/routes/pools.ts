import type { Call } from "../api/call";
import { fail } from "../api/errors";
import { flag, list, matching, text } from "../api/parameters";
import { type Route, route } from "../api/router";
import { vmResource } from "./cluster";

const poolid = matching(/^[\w.-]+(\/[\w.-]+){0,2}$/, "invalid format - pool name contains invalid characters");
const comment = text.optional();

function describe(call: Call, id: string): object {
  call.require(`/pool/${id}`, "Pool.Audit");
  const pool = call.datacenter.access.pool(id);
  const members = [...call.datacenter.vms.values()].filter((vm) => pool.vms.has(vm.id));
  return { poolid: id, comment: pool.comment, members: members.map((vm) => vmResource(call, vm)) };
}

export const poolRoutes: Route[] = [
  route("GET /pools", { poolid: poolid.optional() }, (call, { poolid: wanted }) => {
    if (wanted) return [describe(call, wanted)];
    return [...call.datacenter.access.pools]
      .filter(([id]) => call.can(`/pool/${id}`, "Pool.Audit"))
      .map(([id, pool]) => ({ poolid: id, comment: pool.comment }));
  }),

  route("GET /pools/{poolid}", {}, (call) => describe(call, call.segment("poolid"))),

  route("POST /pools", { poolid, comment }, (call, { poolid: id, comment }) => {
    call.require(`/pool/${id}`, "Pool.Allocate");
    const { pools } = call.datacenter.access;
    const [, parent, leaf = id] = /^(.*)\/(.*)$/.exec(id) ?? [];
    if (parent && !pools.has(parent)) fail(`create pool failed: parent '${parent}' of pool '${id}' does not exist`);
    if (!/^[a-z]/i.test(leaf)) fail("create pool failed: pool name must start with a letter");
    if (pools.has(id)) fail(`create pool failed: pool '${id}' already exists`);
    pools.set(id, { comment, vms: new Set() });
  }),

  route(
    "PUT /pools",
    { poolid, comment, vms: list.optional(), delete: flag.optional(), "allow-move": flag.optional() },
    (call, { poolid: id, comment, vms = [], delete: remove, "allow-move": allowMove }) => {
      call.require(`/pool/${id}`, "Pool.Allocate");
      const { access } = call.datacenter;
      const pool = access.pool(id);
      pool.comment = comment ?? pool.comment;
      for (const vmid of vms.map(Number)) {
        call.require(`/vms/${vmid}`, "Permissions.Modify", "VM.Allocate");
        const current = access.poolOf(vmid);
        if (remove && current !== id) fail(`update pools failed: VM ${vmid} is not a pool member`);
        if (!remove && current === id) fail(`update pools failed: VM ${vmid} is already a pool member`);
        if (!remove && current && !allowMove)
          fail(`update pools failed: VM ${vmid} belongs already to pool '${current}'`);
        if (!call.datacenter.vms.has(vmid)) fail(`update pools failed: no such VMID '${vmid}'`);
        if (current) access.pool(current).vms.delete(vmid);
        if (!remove) pool.vms.add(vmid);
      }
    },
  ),

  route("DELETE /pools", { poolid }, (call, { poolid: id }) => {
    call.require(`/pool/${id}`, "Pool.Allocate");
    const { access } = call.datacenter;
    const [member] = access.pool(id).vms;
    if (member) fail(`delete pool failed: pool '${id}' is not empty (contains VM ${member})`);
    access.pools.delete(id);
    access.acl = access.acl.filter(({ path }) => path !== `/pool/${id}`);
  }),
];
