import * as pulumi from "@pulumi/pulumi";
import type { ClusterContext } from "../cluster-context";
import type { Membership } from "../node/membership";
import { after, type Prerequisites } from "../pulumi/after";
import { RemoteScript } from "../pulumi/remote-script";
import type { WorkerTemplate } from "../worker-template";
import { type Addon, clusterDomain } from "./addon";
import { flux } from "./flux";
import { kproximate } from "./kproximate";
import { userManifests } from "./manifest-files";
import { type AddonName, applyScript, removeScript } from "./scripts";

export interface AddonsPart {
  context: ClusterContext;
  cluster: Membership | undefined;
  template: WorkerTemplate | undefined;
  /** Done when every fixed node is Ready. */
  ready: Prerequisites;
}

/** Puts the autoscaler, Flux and the user's manifests into the cluster, and takes out what leaves the settings. */
export function installAddons(name: string, part: AddonsPart, parent: pulumi.Resource): pulumi.Resource[] {
  const { context, cluster, template, ready } = part;
  if (!cluster?.administration) return [];
  const { adminServer, bootstrapId } = cluster.administration;
  const { login } = adminServer;
  const { settings, resolvedSettings } = context;
  const installed: pulumi.Resource[] = [];

  function install(
    addonName: AddonName,
    addon: pulumi.Output<Addon>,
    prerequisites: pulumi.Resource[],
    nodePrefix: pulumi.Input<string> = "",
  ): pulumi.Resource {
    // Stored first, so that even what a failed install left behind can be removed. A destroy dials nothing.
    const removal = new RemoteScript(
      `${name}-${addonName}-removal`,
      { login, runs: "onDelete", text: pulumi.output(nodePrefix).apply((it) => removeScript(settings, addonName, it)) },
      { parent, dependsOn: after(ready, ...prerequisites), deletedWith: context.ledger },
    );
    const text = pulumi
      .all([addon, bootstrapId])
      .apply(([known, nonce]) => applyScript(settings, addonName, known, nonce));
    // An update that failed halfway would leave the old text in state, and going back to that would run nothing.
    const anew = { replaceOnChanges: ["stdin"], deleteBeforeReplace: true };
    const opts = { parent, dependsOn: [removal], ...anew };
    const applied = new RemoteScript(`${name}-${addonName}`, { login, runs: "always", text }, opts);
    installed.push(applied);
    return applied;
  }

  if (template?.autoscaling) {
    const queuePassword = context.randomSecret(`${name}-autoscaler-queue-password`, { parent });
    const addon = pulumi
      .all([resolvedSettings, template.autoscaling, queuePassword])
      .apply(([known, scaling, password]) => kproximate(known, { ...scaling, queuePassword: password }));
    install("autoscaler", addon, template.ready, template.autoscaling.nodePrefix);
  }
  const gitOps =
    settings.flux &&
    install(
      "flux",
      resolvedSettings.apply((known) => flux(known.flux!, clusterDomain(known))),
      [],
    );
  if (settings.manifests.length > 0) {
    const addon = resolvedSettings.apply((known) => ({ documents: userManifests(known).documents, proofs: [] }));
    install("manifests", addon, gitOps ? [gitOps] : []);
  }
  return installed;
}
