import { isTemplateRetained } from "../../../compat/retention";
import { say, warn } from "../../../pulumi/engine";
import type { Provider } from "../../../pulumi/provider-values";
import { type Access, runTask, vmPath } from "../api/client";
import { findTemplate, linkedTo, namesOf, templatesAndClones } from "../api/clones";
import { cloudInitSlotOf } from "../api/drives";
import { ownershipTag } from "../api/ownership";
import { removeVm } from "../api/power";
import { type Deleting, tokenIn, workingAccess } from "./current-access";

interface TemplateKeeper {
  access: Access;
  clusterId: string;
  vmId: number;
  /** Stands for the host, the image and the disks: all that only a new template can change. */
  edition: string;
  /** Set with the autoscaler. */
  nodePrefix?: string;
  /** How often the template has been found missing. A new number has it made anew. */
  losses: number;
  /** Its host is out of service, so it stays as it is. */
  isAway: boolean;
  /** The slot of that drive. A live template keeps it until the settings ask for another than `slotFor`. */
  cloudInitDrive: string;
  slotFor: string;
}

function slotOf(olds: Partial<TemplateKeeper>, news: TemplateKeeper, present = ""): string {
  const isKept = olds.edition === news.edition && (olds.slotFor ?? news.slotFor) === news.slotFor;
  return (isKept && present) || news.cloudInitDrive;
}

async function countLoss(olds: Partial<TemplateKeeper>, news: TemplateKeeper): Promise<number> {
  if (!isTemplateRetained(olds)) {
    await warn(`the template ${news.vmId} is gone; the \`pulumi up\` after this one makes it anew`);
    return 0;
  }
  await say(`rebuild: the template ${news.vmId} (its VM is gone)`);
  return olds.losses! + 1;
}

/** Stands between one template and its linked clones: it refuses a remake under their feet, and does the deletion. */
export const templateKeeper: Provider<TemplateKeeper> & Deleting = {
  kind: "TemplateKeeper",
  configure(request) {
    this.currentToken = tokenIn(request);
    return Promise.resolve();
  },
  async check(olds, news) {
    if (news.isAway) return { inputs: { ...news, edition: olds.edition ?? news.edition, losses: olds.losses ?? 0 } };
    const isAsked = olds.edition !== undefined && typeof news.access === "object";
    const template = isAsked ? await findTemplate(news.access, news.clusterId, news.vmId) : undefined;
    const present =
      typeof template === "object" ? cloudInitSlotOf(template.config) : isAsked ? "" : olds.cloudInitDrive;
    const losses = isAsked && !template ? await countLoss(olds, news) : (olds.losses ?? 0);
    const inputs = { ...news, losses, cloudInitDrive: slotOf(olds, news, present) };
    if (!olds.edition || olds.edition === inputs.edition || typeof inputs.access !== "object") return { inputs };
    const clones = namesOf(
      linkedTo(inputs.vmId, await templatesAndClones(inputs.access, inputs.clusterId), olds.nodePrefix),
    );
    const reason =
      `workerTemplate.vmId is ${inputs.vmId}: this edit needs a new template, and the old one has linked clones: ` +
      `${clones}. Give a new, free id; the old template stays until they are gone`;
    return { inputs, failures: clones ? [{ property: "", reason }] : [] };
  },
  create: (inputs) => Promise.resolve({ id: "keeper", outs: inputs }),
  update: (_id, _olds, inputs) => Promise.resolve({ outs: inputs }),
  async delete(_id, { clusterId, vmId, nodePrefix, ...olds }) {
    const access = await workingAccess(olds.access, clusterId, this);
    const template = await findTemplate(access, clusterId, vmId);
    if (typeof template === "string") return warn(`The template ${vmId} is left on ${template}, which is down.`);
    if (!template) return;
    const family = await templatesAndClones(access, clusterId);
    const tagOf = (kind: string): string => ownershipTag(clusterId, { key: `${kind}-${vmId}`, vmId });
    // The autoscaler finds a template by name, so from here on it starts no clone, whether or not the cluster lives.
    await runTask(access, "PUT", `${vmPath(template)}/config`, {
      name: `retired-template-${vmId}`,
      description: template.config.description!.replaceAll(tagOf("template"), tagOf("retired")),
    });
    if (linkedTo(vmId, family, nodePrefix).length > 0) return;
    // A clone that the autoscaler has under way makes this fail. The CloneWatch then removes the template later.
    await removeVm(access, template).catch((error: Error) => nodePrefix ?? Promise.reject(error));
  },
};
