import { setTimeout } from "node:timers/promises";
import type { Provider } from "../../../pulumi/provider-values";
import { type Access, callApi, inBatches, readResources, type VmConfig, vmPath } from "../api/client";
import { isAutoscaled, templatesAndClones, unneeded } from "../api/clones";
import { removeVm } from "../api/power";
import { type Deleting, tokenIn, workingAccess } from "./current-access";

interface Fleet {
  access: Access;
  clusterId: string;
  nodePrefix: string;
}

/** A linked clone takes seconds. Anything slower is someone else's full clone. */
const PATIENCE_MS = 60_000;

/** A clone that is still being made has neither name nor ownership tag yet. */
async function isCloning(access: Access): Promise<boolean> {
  const { vms, isUp } = await readResources(access);
  const configs = await inBatches(
    vms.filter(({ node }) => isUp(node)),
    (vm) => callApi<VmConfig>(access, "GET", `${vmPath(vm)}/config`).catch((): VmConfig => ({})),
  );
  return configs.some(({ lock }) => lock === "clone");
}

/**
 * Stands for the autoscaler's clones. When it goes it removes them, and the retired templates that they rested on.
 * By then no template has the name that the autoscaler seeks.
 */
export const fleet: Provider<Fleet> & Deleting = {
  kind: "Fleet",
  configure(request) {
    this.currentToken = tokenIn(request);
    return Promise.resolve();
  },
  create: (inputs) => Promise.resolve({ id: "fleet", outs: inputs }),
  update: (_id, _olds, inputs) => Promise.resolve({ outs: inputs }),
  async delete(_id, olds) {
    const access = await workingAccess(olds.access, olds.clusterId, this);
    for (const deadline = Date.now() + PATIENCE_MS; ; await setTimeout(1000)) {
      const isLate = Date.now() > deadline;
      const busy = !isLate && (await isCloning(access));
      const family = await templatesAndClones(access, olds.clusterId);
      const clones = family.filter((vm) => isAutoscaled(vm, olds.nodePrefix));
      if (clones.length === 0 && !busy) {
        for (const template of unneeded(family, olds)) await removeVm(access, template);
        return;
      }
      // The autoscaler may be starting or deleting one just now.
      for (const vm of clones) await removeVm(access, vm).catch((error: Error) => isLate && Promise.reject(error));
    }
  },
};
