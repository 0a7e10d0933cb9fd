import { controlOf, type HypervisorAccess } from "../hypervisor/access";
import type { MachineClaim } from "../hypervisor/control";
import { type Deleting, tokenIn, workingAccess } from "../hypervisor/proxmox/providers/current-access";
import { warn } from "../pulumi/engine";
import { inTurn } from "../pulumi/in-turn";
import { type Provider, withoutStack } from "../pulumi/provider-values";
import { thisRun } from "../rollout/this-run";

export interface Teardown {
  clusterId: string;
  access: HypervisorAccess;
  claims: MachineClaim[];
  /** Of each wanted machine, by key. */
  identities: Record<string, string>;
  /** With `volumes`. */
  volumeOwner?: number;
}

/** More than this, and Proxmox's lock on a storage times out. */
const AT_ONCE = 4;

/** A machine that was never set up, and that the ledger has given up for one with today's settings. */
async function removeOutdated({ access, clusterId, claims, identities }: Teardown): Promise<void> {
  const control = controlOf(access, clusterId);
  const outdated = Object.values(await control.observe(claims)).filter(
    ({ key, isUnprovisioned, identity }) => isUnprovisioned && key in identities && identity !== identities[key],
  );
  await inTurn(outdated, AT_ONCE, (machine) => control.remove(machine));
}

async function removeAll({ access, clusterId, claims, volumeOwner }: Teardown, provider: Deleting): Promise<void> {
  const control = controlOf(
    access.proxmox ? { proxmox: await workingAccess(access.proxmox, clusterId, provider) } : access,
    clusterId,
  );
  const machines = Object.values(await control.observe(claims));
  const inReach = machines.filter(({ isOutOfReach }) => !isOutOfReach);
  await inTurn(inReach, AT_ONCE, (machine) => control.remove(machine));
  await control.removeRemains();

  const volumes = volumeOwner ? await control.hosts!.listVolumes(volumeOwner) : [];
  const how = "To delete one, run `pvesm free <its id>` on its host.";
  if (volumes.length > 0)
    await warn([`The cluster's volumes are left, with their data. ${how}`, ...volumes].join("\n  - "));

  for (const { name: host, isUp } of (await control.hosts?.observe()) ?? []) {
    const vms = machines.filter((machine) => machine.host === host).map(({ name, vmId }) => `VM ${vmId} (${name})`);
    const left = [...vms, `any snippet or image with ${clusterId} in its name`].join(", ");
    if (!isUp) await warn(`${host} is down, so this is left on it: ${left}. Delete that when it is back.`);
  }
}

/** Every node's machine depends on this, so it goes only when they all do. It then deletes them, dead or alive. */
export const teardown: Provider<Teardown> & Deleting = {
  kind: "Teardown",
  configure(request) {
    this.currentToken = tokenIn(request);
    return Promise.resolve();
  },
  check(_olds, inputs) {
    thisRun(inputs.clusterId).declared.add("teardown");
    return Promise.resolve({ inputs });
  },
  diff(_id, olds, news) {
    const known = new Set(olds.claims.map((claim) => JSON.stringify(claim)));
    const others = (it: Teardown): string => JSON.stringify({ ...it, claims: [] });
    const hasNewClaim = Array.isArray(news.claims) && news.claims.some((claim) => !known.has(JSON.stringify(claim)));
    return Promise.resolve({ changes: hasNewClaim || others(olds) !== others(news) });
  },
  create: (inputs) => Promise.resolve({ id: "teardown", outs: inputs }),
  update: (_id, _olds, inputs) => removeOutdated(inputs).then(() => ({ outs: inputs })),
  async delete(_id, olds) {
    // Then this is a `--replace`, and the cluster stays.
    if (thisRun(olds.clusterId).declared.has("teardown")) return;
    await removeAll(olds, this).catch(({ message }: Error) => Promise.reject(withoutStack(message)));
  },
};
