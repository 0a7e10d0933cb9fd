import * as pulumi from "@pulumi/pulumi";
import type { ClusterContext } from "../cluster-context";
import type { Membership } from "../node/membership";
import type { Rollout } from "../node/rollout";
import { after, type Prerequisites } from "../pulumi/after";
import { unlessAbsent } from "../pulumi/declare-late";
import { type Login, RemoteScript } from "../pulumi/remote-script";
import type { WorkerTemplate } from "../worker-template";
import { type Addon, clusterDomain } from "./addon";
import { flux } from "./flux";
import { kproximate, nodePrefix } from "./kproximate";
import { userManifests } from "./manifest-files";
import { type AddonName, applyScript, removeScript, unplannedScript } from "./scripts";
import { wantedAddons, wantedReferences } from "./wanted";

export interface AddonsPart {
  context: ClusterContext;
  cluster: Membership;
  rollout: Rollout;
  /** Of a server. It does not wait for the rollout. */
  anyLogin: Login;
  template: WorkerTemplate | undefined;
}

/** Puts the autoscaler, Flux and the user's manifests into the cluster, and takes out what leaves the settings. */
export function installAddons(name: string, part: AddonsPart, parent: pulumi.Resource): pulumi.Resource[] {
  const { context, cluster, rollout, template } = part;
  const { settings, resolvedSettings, ledger } = context;
  const { adminLogin: login, outcome } = rollout;
  const installed: pulumi.Resource[] = [];

  // `--target` can pass over the rollout, whose plan alone asks for consent to what would be deleted.
  const isPlanned = pulumi
    .all([outcome, resolvedSettings])
    .apply(([{ references }, known]) => references.join() === wantedReferences(known).join());

  /** Earlier state formats have a script of this name, which removes the add-on when it is dropped. */
  function disarm(script: string): void {
    const blank = { login: part.anyLogin, runs: "once", text: "" } as const;
    const guarded = pulumi
      .all([context.retention, unlessAbsent(ledger.hadDeleteScripts)])
      .apply(([{ isRetained }, had]) => {
        if (isRetained && had) new RemoteScript(script, blank, { parent });
        // Until an `up` has blanked it, a destroy must pass over it, and one that spares the ledger must spare it too.
        return isRetained ? after() : after(new RemoteScript(script, blank, { parent, deletedWith: ledger }));
      });
    context.protect(guarded);
  }

  function install(
    addonName: AddonName,
    addon: pulumi.Output<Addon>,
    prerequisites: (pulumi.Resource | Prerequisites)[],
  ): pulumi.Resource {
    const text = pulumi
      .all([addon, cluster.bootstrapId!, outcome, isPlanned])
      .apply(([known, bootstrapId, { reinstalls }, planned]) =>
        planned || addonName !== "manifests"
          ? applyScript(settings, addonName, known, bootstrapId + (reinstalls[addonName] || ""))
          : unplannedScript(settings),
      );
    const opts = { parent, dependsOn: after(rollout.done, ...prerequisites) };
    const applied = new RemoteScript(`${name}-${addonName}`, { login, runs: "onChange", text }, opts);
    installed.push(applied);
    disarm(`${name}-${addonName}-removal`);
    return applied;
  }

  if (template?.autoscaling) {
    const queuePassword = context.randomSecret(`${name}-autoscaler-queue-password`, { parent });
    const addon = pulumi
      .all([resolvedSettings, template.autoscaling, queuePassword])
      .apply(([known, scaling, password]) => kproximate(known, { ...scaling, queuePassword: password }));
    install("autoscaler", addon, [template.ready]);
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

  // Last, since another add-on may be about to take an object over.
  const text = pulumi.all([outcome, ledger.clusterId]).apply(([{ droppedAddons, plannedAt }, clusterId]) => {
    const dropped = droppedAddons.filter((addon) => !wantedAddons(settings).includes(addon as AddonName));
    return dropped.length > 0
      ? removeScript(settings, dropped, nodePrefix(settings, clusterId), String(plannedAt))
      : "";
  });
  const opts = { parent, dependsOn: after(rollout.done, ...installed) };
  return [...installed, new RemoteScript(`${name}-dropped-addons`, { login, runs: "onChange", text }, opts)];
}
