import * as pulumi from "@pulumi/pulumi";
import type { Addon } from "../addons/addon";
import { userChart } from "../addons/charts";
import { flux } from "../addons/flux";
import { certManager, wildcard } from "../addons/https";
import { kproximate, nodePrefix, type Scaling } from "../addons/kproximate";
import { userManifests } from "../addons/manifest-files";
import { metallb } from "../addons/metallb";
import { oidcRoles } from "../addons/oidc";
import { proxmoxCsi } from "../addons/proxmox-csi";
import { applyScript, removeScript, unplannedScript } from "../addons/scripts";
import { wantedAddons, wantedReferences } from "../addons/wanted";
import { disarmRemovalScript } from "../compat/delete-scripts";
import { chartAddon } from "../plan/addons";
import { after, type Prerequisites } from "../pulumi/after";
import { type Login, RemoteScript } from "../pulumi/remote-script";
import { inInstallOrder } from "../settings/charts";
import { usersCertManager } from "../settings/https";
import type { Settings } from "../settings/schema";
import { fillClaims } from "./backup";
import type { ClusterContext } from "./cluster-context";
import type { Membership } from "./membership";
import type { Rollout } from "./rollout";

/** How the autoscaler finds the template, names its clones and logs in. */
export type Autoscaling = { [Key in Exclude<keyof Scaling, "queuePassword">]: pulumi.Output<Scaling[Key]> };

export interface AddonsPart {
  context: ClusterContext;
  cluster: Membership;
  rollout: Rollout;
  /** Of a server. It does not wait for the rollout. */
  anyLogin: Login;
  template: { ready: Prerequisites; autoscaling?: Autoscaling } | undefined;
}

interface Installed {
  addons: pulumi.Resource[];
  /** With `https`. */
  dnsRecord?: pulumi.Output<string>;
}

/** Puts each add-on into the cluster, and takes out what leaves the settings. */
export function installAddons(name: string, part: AddonsPart, parent: pulumi.Resource): Installed {
  const { context, cluster, rollout, template } = part;
  const { settings, resolvedSettings, withManifests, ledger } = context;
  const { adminLogin: login, outcome } = rollout;
  const installed: pulumi.Resource[] = [];

  // `--target` can pass over the rollout, whose plan alone asks for consent to what would be deleted.
  const isPlanned = pulumi
    .all([outcome, withManifests])
    .apply(([{ references }, known]) => references.join() === wantedReferences(known).join());

  function install(
    addonName: string,
    addon: pulumi.Output<Addon>,
    prerequisites: (pulumi.Resource | Prerequisites)[],
  ): RemoteScript {
    const text = pulumi
      .all([resolvedSettings, addon, cluster.bootstrapId!, outcome, isPlanned])
      .apply(([resolved, known, bootstrapId, { reinstalls }, planned]) =>
        planned || addonName !== "manifests"
          ? applyScript(resolved, addonName, known, { bootstrapId, reinstalls: reinstalls[addonName] })
          : unplannedScript(settings),
      );
    const opts = { parent, dependsOn: after(rollout.done, ...prerequisites) };
    const applied = new RemoteScript(`${name}-${addonName}`, { login, runs: "onChange", text }, opts);
    installed.push(applied);
    disarmRemovalScript(context, { name, login: part.anyLogin, parent }, addonName);
    return applied;
  }

  const from = (make: (known: Settings) => Addon): pulumi.Output<Addon> => resolvedSettings.apply(make);

  // What others claim comes first: a claim that is made before its class would get another.
  const basics: pulumi.Resource[] = [];
  if (settings.loadBalancer) basics.push(install("load-balancer", from(metallb), []));
  if (settings.volumes) {
    const { access, ownerId, ready } = context.hypervisor.volumes!(`${name}-volumes`, parent);
    const addon = pulumi.all([resolvedSettings, access, ownerId]).apply((known) => proxmoxCsi(...known));
    basics.push(install("volumes", addon, [ready]));
  }
  const prerequisites = after(rollout.done, ...basics);
  const fills = fillClaims(name, { context, rollout, recovery: cluster.recovery!, prerequisites }, parent);
  basics.push(...fills.slice(0, 1));
  if (template?.autoscaling) {
    const queuePassword = context.randomSecret(`${name}-autoscaler-queue-password`, { parent });
    const addon = pulumi
      .all([resolvedSettings, template.autoscaling, queuePassword])
      .apply(([known, scaling, password]) => kproximate(known, { ...scaling, queuePassword: password }));
    install("autoscaler", addon, [template.ready, ...basics]);
  }

  // Before the charts, which may bring Certificates of their own.
  const issuing =
    settings.https && !usersCertManager(settings.charts) && install("cert-manager", from(certManager), basics);

  const charts = new Map<string, pulumi.Resource>();
  for (const chart of inInstallOrder(settings.charts)) {
    const { after: others, bootstrap } = settings.charts[chart]!;
    const prerequisites = [
      ...(bootstrap ? [] : [...basics, issuing || after()]),
      ...others.map((other) => charts.get(other)!),
    ];
    charts.set(
      chart,
      install(
        chartAddon(chart),
        from((known) => userChart(chart, known.charts[chart]!)),
        prerequisites,
      ),
    );
  }

  const dnsRecord = settings.https && serveHttps(issuing || charts.get(usersCertManager(settings.charts)!)!);
  function serveHttps(ofCertManager: pulumi.Resource): pulumi.Output<string> {
    const addon = pulumi.all([resolvedSettings, context.httpsCa]).apply(([known, ownCa]) => wildcard(known, ownCa));
    return pulumi.unsecret(install("https", addon, [ofCertManager]).result);
  }

  const gitOps = settings.flux && install("flux", from(flux), basics);
  // Beside the charts: one may need a Secret from here, and an object from here waits for its CRD by itself.
  if (settings.manifests.length > 0) {
    const addon = withManifests.apply((known): Addon => ({ documents: userManifests(known).documents, proofs: [] }));
    install("manifests", addon, gitOps ? [gitOps] : basics);
  }

  // A role may make a namespace, which would be in the way of a chart that brings its own.
  const { oidc } = settings.kubernetes;
  const roles = oidc && oidcRoles(oidc);
  if (roles) install("oidc", pulumi.output(roles), roles.step ? [...charts.values()] : []);

  // Last, since another add-on may be about to take an object over.
  const text = pulumi
    .all([resolvedSettings, outcome, ledger.clusterId])
    .apply(([known, { droppedAddons, plannedIn }, clusterId]) => {
      const dropped = droppedAddons.filter((addon) => !wantedAddons(settings).includes(addon));
      return dropped.length > 0 ? removeScript(known, dropped, nodePrefix(settings, clusterId), String(plannedIn)) : "";
    });
  const opts = { parent, dependsOn: after(rollout.done, ...installed) };
  const dropping = new RemoteScript(`${name}-dropped-addons`, { login, runs: "onChange", text }, opts);
  return { addons: [...installed, ...fills, dropping], dnsRecord };
}
