import { posix } from "node:path";
import type { Provider } from "../../../pulumi/provider-values";
import { type Access, callApi } from "../api/client";
import { noDriftIfRevoked } from "./current-access";

interface HostSetup {
  access: Access;
  /** Content types by storage. */
  content: Record<string, string[]>;
  pool?: string;
}

type Call = [method: string, path: string, parameters: Record<string, string>];

async function callsNeeded({ access, content, pool }: HostSetup): Promise<Call[]> {
  const calls: Call[] = [];
  for (const [storage, types] of Object.entries(content)) {
    const now = await callApi<{ content?: string; digest: string }>(access, "GET", `/storage/${storage}`);
    const present = now.content?.split(",").filter((type) => type !== "none") ?? [];
    const missing = types.filter((type) => !present.includes(type));
    // The digest makes Proxmox refuse if someone else has changed the list meanwhile.
    if (missing.length > 0)
      calls.push(["PUT", `/storage/${storage}`, { content: [...present, ...missing].join(), digest: now.digest }]);
  }
  const pools = pool ? await callApi<{ poolid: string }[]>(access, "GET", "/pools") : [];
  if (pool && !pools.some(({ poolid }) => poolid === pool)) calls.push(["POST", "/pools", { poolid: pool }]);
  return calls;
}

async function setUp(inputs: HostSetup): Promise<void> {
  // One digest covers all storages, so each call is worked out afresh.
  for (let left = (await callsNeeded(inputs)).length; left > 0; left--) {
    const [call] = await callsNeeded(inputs);
    if (call) await (call[1] === "/pools" ? createPool(inputs.access, inputs.pool!) : callApi(inputs.access, ...call));
  }
}

/** A pool `a/b` needs `a`. This token may not see that one, so only Proxmox's refusal tells that it is missing. */
async function createPool(access: Access, poolid: string): Promise<void> {
  await callApi(access, "POST", "/pools", { poolid }).catch(async (error: Error) => {
    if (!/parent .* does not exist/.test(error.message)) throw error;
    await createPool(access, posix.dirname(poolid));
    await callApi(access, "POST", "/pools", { poolid });
  });
}

/** Adds the content types and the pool that a fresh host lacks. It takes nothing away, since others may rely on them. */
export const hostSetup: Provider<HostSetup> = {
  kind: "HostSetup",
  diff: async (_id, _olds, news) => ({
    changes:
      typeof news.access === "object" && (await callsNeeded(news).then((calls) => calls.length > 0, noDriftIfRevoked)),
  }),
  create: (inputs) => setUp(inputs).then(() => ({ id: "setup" })),
  update: (_id, _olds, news) => setUp(news).then(() => ({})),
};
