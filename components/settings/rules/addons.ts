import { KNOWN_LATER } from "../fields";
import { type HttpsSettings, RESOLVERS, usersCertManager } from "../https";
import { sectionsWithReleases } from "../our-releases";
import { fixedNodes, planMachines } from "../plan";
import type { Problem } from "../problems";
import type { Settings } from "../schema";
import { parseVersion } from "../versions";

/** Flux 2.8 checks for it, and older releases of k3s may not pass a Secret's values to a chart. */
const OLDEST_MINOR = 33;

/** What the add-ons need of the rest. */
export function* addonRules(settings: Settings): Iterable<Problem> {
  const { autoscaler, flux, manifests, controlPlane } = settings;
  const charts = [...sectionsWithReleases(settings), ...(Object.keys(settings.charts).length > 0 ? ["charts"] : [])];
  for (const path of controlPlane ? [] : [...charts, ...(manifests.length > 0 ? ["manifests"] : [])]) {
    yield { path, reads: ["controlPlane"], fix: "it is applied from a server; move it to the stack with controlPlane" };
  }
  for (const path of controlPlane ? charts : []) yield* helmRules(settings, path);
  if (autoscaler) yield* autoscalerRules(settings);
  if (flux) yield* fluxRules(flux);
  if (settings.https?.acme) yield* acmeRules(settings.https.acme, usersCertManager(settings.charts));
}

function* acmeRules(acme: NonNullable<HttpsSettings["acme"]>, chart?: string): Generator<Problem, void, void> {
  if ([acme.cloudflare, acme.rfc2136, acme.solver].filter(Boolean).length !== 1)
    yield { path: "https.acme", fix: "a wildcard is proven in DNS; give one of cloudflare, rfc2136 and solver" };
  if (acme.solver && !("dns01" in acme.solver))
    yield { path: "https.acme.solver", fix: "a wildcard is proven in DNS, so it must have the key dns01" };
  const fix = `charts.${chart} installs cert-manager, so set dns01RecursiveNameservers in its values instead`;
  if (chart && acme.resolvers.join() !== RESOLVERS.join()) yield { path: "https.acme.resolvers", warning: true, fix };
}

function* helmRules(settings: Settings, path: string): Generator<Problem, void, void> {
  const { version, serverConfig } = settings.kubernetes;
  if (String(serverConfig["disable-helm-controller"]) === "true") {
    yield {
      path,
      fix: "k3s's Helm controller installs it; take disable-helm-controller out of kubernetes.serverConfig",
    };
  }
  if (version && parseVersion(version).minor < OLDEST_MINOR) {
    yield { path, fix: `it needs Kubernetes 1.${OLDEST_MINOR} or newer; upgrade first` };
  }
  const runsOnServers =
    path === "volumes" || (path === "charts" && Object.values(settings.charts).every(({ bootstrap }) => bootstrap));
  if (!runsOnServers && fixedNodes(planMachines(settings)).every((node) => node.settings.taints.some(repels))) {
    const stuck = path === "autoscaler" ? ", and kproximate never adds a node for a pod that a taint holds off" : "";
    const fix = `every fixed node is tainted, so Helm's job cannot run${stuck}; leave one without taints`;
    yield { path, reads: ["workers", "controlPlane"], fix };
  }
}

function* autoscalerRules({ autoscaler, proxmox, workerTemplate }: Settings): Generator<Problem, void, void> {
  if (!proxmox) return yield { path: "autoscaler", reads: ["proxmox"], fix: "kproximate works with Proxmox alone" };
  if (!workerTemplate?.join) {
    const fix = "it clones the worker template; add workerTemplate, with join left on";
    return yield { path: "autoscaler", reads: ["workerTemplate"], fix };
  }
  const { hosts, vmId = [], sockets, cores } = workerTemplate;
  if (hosts && proxmox.hosts.some((host) => !hosts.includes(host))) {
    const fix = "the autoscaler may pick any host, so each needs a copy; leave the key out";
    yield { path: "workerTemplate.hosts", value: hosts, fix };
  }
  if (vmId.length > 1 && vmId.length < proxmox.hosts.length) {
    yield { path: "workerTemplate.vmId", value: vmId, fix: "with the autoscaler give one id, or one for every host" };
  }
  if (sockets > 1) {
    const fix = `the autoscaler counts the cores of one socket; use 1, with cores: ${sockets * cores}`;
    yield { path: "workerTemplate.sockets", value: sockets, fix };
  }

  const { apiToken } = autoscaler!;
  if (apiToken && apiToken !== KNOWN_LATER && !/[a-z0-9]@[a-z0-9]+![a-z0-9]/.test(apiToken)) {
    const fix = "kproximate takes an id like this for a user with a password; use lower-case letters and digits";
    yield { path: "autoscaler.apiToken", fix };
  }
}

function repels(taint: string): boolean {
  return !taint.endsWith(":PreferNoSchedule");
}

function* fluxRules({ url, secret }: NonNullable<Settings["flux"]>): Iterable<Problem> {
  const path = "flux.secret";
  if (url.startsWith("ssh:")) {
    if (!secret?.privateKey || !secret.knownHosts || secret.password)
      yield { path, fix: "over SSH, give privateKey and knownHosts, and no password" };
  } else if (secret && url.startsWith("http:")) {
    yield { path, fix: "Flux sends no login over plain HTTP; use https:// in flux.url" };
  } else if (secret && (!secret.password || secret.privateKey || secret.knownHosts)) {
    yield { path, fix: "over HTTPS, give a password or access token; a key needs an ssh:// address in flux.url" };
  }
}
