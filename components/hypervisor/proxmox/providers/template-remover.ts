import { isUnknown, type Provider } from "../../../pulumi/provider-values";
import type { Access } from "../api/client";
import { findTemplate } from "../api/clones";
import { removeVm } from "../api/power";
import { type Deleting, tokenIn, workingAccess } from "./current-access";

interface TemplateRemover {
  access: Access;
  clusterId: string;
  vmId: number;
  /** Of the template's resource. */
  resourceId: string;
}

/** Deletes a template that is about to be made anew. The provider would fail on one that is gone, or has moved. */
export const templateRemover: Provider<TemplateRemover> & Deleting = {
  kind: "TemplateRemover",
  configure(request) {
    this.currentToken = tokenIn(request);
    return Promise.resolve();
  },
  // Before it replaces a resource, Pulumi asks each dependent what an unknown id would mean to it.
  diff: (_id, olds, news) =>
    Promise.resolve(
      isUnknown(news.resourceId)
        ? { changes: true, replaces: ["resourceId"], deleteBeforeReplace: true }
        : { changes: JSON.stringify(olds) !== JSON.stringify(news) },
    ),
  create: (inputs) => Promise.resolve({ id: "remover", outs: inputs }),
  update: (_id, _olds, inputs) => Promise.resolve({ outs: inputs }),
  async delete(_id, { clusterId, vmId, ...olds }) {
    const access = await workingAccess(olds.access, clusterId, this);
    const template = await findTemplate(access, clusterId, vmId);
    if (typeof template === "string") throw new Error(`the template ${vmId} is on ${template}, which is down`);
    if (template) await removeVm(access, template);
  },
};
