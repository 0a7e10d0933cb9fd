import { isDeepStrictEqual } from "node:util";
import type { Provider } from "../../../pulumi/provider-values";
import type { Access } from "../api/client";
import {
  isAnyRetired,
  isAutoscaled,
  isClone,
  namesOf,
  retired,
  type TemplateOrClone,
  templatesAndClones,
  unneeded,
} from "../api/clones";
import { removeVm } from "../api/power";
import { type Deleting, noDriftIfRevoked, tokenIn, workingAccess } from "./current-access";

interface CloneWatch {
  access: Access;
  clusterId: string;
  /** Set with the autoscaler. */
  nodePrefix?: string;
}

interface CloneNotice extends CloneWatch {
  /** The version and token that new clones get. The key is in state. */
  vintage: string;
}

function nameHandClones(family: TemplateOrClone[], { nodePrefix }: CloneWatch, fate: string): void {
  const names = namesOf(family.filter((vm) => isClone(vm) && !isAutoscaled(vm, nodePrefix)));
  if (names) console.warn(`Clones made by hand ${fate}: ${names}`);
}

/** Names the clones made by hand that a new version or token leaves behind, at every preview until it is rolled out. */
export const cloneNotice: Provider<CloneNotice> = {
  kind: "CloneNotice",
  async check(olds, news) {
    if (olds.vintage && olds.vintage !== news.vintage && typeof news.access === "object") {
      const family = await templatesAndClones(news.access, news.clusterId);
      nameHandClones(family, news, "keep the old version, token, certificates and firewall until you replace them");
    }
    return { inputs: news };
  },
  create: (inputs) => Promise.resolve({ id: "notice", outs: inputs }),
  update: (_id, _olds, inputs) => Promise.resolve({ outs: inputs }),
};

/**
 * Clones are outside the state. This names the ones made by hand that a destroy leaves behind,
 * and removes a retired template once its last linked clone has gone.
 */
export const cloneWatch: Provider<CloneWatch> & Deleting = {
  kind: "CloneWatch",
  configure(request) {
    this.currentToken = tokenIn(request);
    return Promise.resolve();
  },
  async diff(_id, olds, news) {
    if (!isDeepStrictEqual(olds, news)) return { changes: true };
    const { access, clusterId } = news;
    const family = isAnyRetired(access, clusterId).then((is) => (is ? templatesAndClones(access, clusterId) : []));
    return { changes: await family.then((vms) => unneeded(vms, news).length > 0, noDriftIfRevoked) };
  },
  create: (inputs) => Promise.resolve({ id: "clones", outs: inputs }),
  async update(_id, _olds, news) {
    for (const template of unneeded(await templatesAndClones(news.access, news.clusterId), news))
      await removeVm(news.access, template);
    return { outs: news };
  },
  async delete(_id, olds) {
    const access = await workingAccess(olds.access, olds.clusterId, this);
    const family = await templatesAndClones(access, olds.clusterId);
    const gone = unneeded(family, olds);
    for (const template of gone) await removeVm(access, template);
    nameHandClones(family, olds, "are left behind, and cannot start again without their snippet");
    const staying = namesOf(retired(family).filter((template) => !gone.includes(template)));
    if (staying) console.warn(`Their disks rest on ${staying}, which stays too; delete it after them.`);
  },
};
