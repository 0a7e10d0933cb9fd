import { NEVER_EMPTY } from "../plan/safety";
import { isUnknown, type Provider, withoutStack } from "../pulumi/provider-values";
import { thisRun } from "../rollout/this-run";

export interface Guard {
  clusterId: string;
  key: string;
  name: string;
  /** Absent for the autoscaler's nodes, which share one guard. */
  identity?: string;
  isServer: boolean;
  /** The id of the machine's resource. */
  resourceId: string;
}

function isGone({ clusterId, key, identity }: Guard): boolean {
  const { present } = thisRun(clusterId);
  return present !== undefined && present[key] !== identity;
}

/** Stands beside a machine, which Pulumi only ever forgets. It stops each route to that but the one through a plan. */
export const guard: Provider<Guard> = {
  kind: "Guard",
  check(_olds, inputs) {
    thisRun(inputs.clusterId).declared.add(inputs.key);
    return Promise.resolve({ inputs });
  },
  diff(_id, olds, news) {
    const { declared, present, replaceable } = thisRun(news.clusterId);
    // Before it replaces a resource, Pulumi asks each dependent what an unknown id would mean to it.
    if (isUnknown(news.resourceId) && !declared.has(news.key)) {
      // Then this may be a targeted destroy of the whole cluster, which skips `delete`. Any other run fails there.
      if (!present) return Promise.resolve({ changes: true, replaces: ["resourceId"], deleteBeforeReplace: true });
      const how = "to make it anew, use maintenance.rebuild";
      if (!isGone(olds))
        throw withoutStack(`${olds.name} is not replaced, since its disks and local volumes would go; ${how}`);
      if (olds.isServer && !replaceable!.includes(olds.key)) throw withoutStack(`${olds.name} is gone: ${NEVER_EMPTY}`);
    }
    const fields = ["clusterId", "name", "identity"] as const;
    return Promise.resolve({ changes: fields.some((field) => olds[field] !== news[field]) });
  },
  create: (inputs) => Promise.resolve({ id: "guard", outs: inputs }),
  update: (_id, _olds, inputs) => Promise.resolve({ outs: inputs }),
  async delete(_id, olds) {
    const finish = thisRun(olds.clusterId).released.get(olds.key);
    if (finish) return finish();
    if (isGone(olds)) return;
    throw withoutStack(
      `${olds.name} is not deleted, since this run has not checked its local volumes and taken it out of the cluster; ` +
        "run `pulumi up` or `pulumi destroy` with no --target or --exclude",
    );
  },
};
