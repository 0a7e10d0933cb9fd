import { allGiven } from "../../settings/group-settings";
import { fixedNodes, planMachines } from "../../settings/plan";
import type { Problem } from "../../settings/problems";
import type { ProxmoxSettings } from "../../settings/proxmox";
import type { Settings } from "../../settings/schema";

const NO_TOKEN = "run `pulumi config set --secret --path proxmox.apiToken`, or set PROXMOX_VE_API_TOKEN";

/** What Proxmox cannot do, as far as the settings alone tell. */
export function* proxmoxRules(settings: Settings, proxmox: ProxmoxSettings): Generator<Problem, void, void> {
  if (!proxmox.apiToken && proxmox.preflight) yield { path: "proxmox.apiToken", fix: `it is not set; ${NO_TOKEN}` };

  for (const [section, { url, file }] of allGiven(settings, "image")) {
    const fix = "Proxmox imports only a plain disk image; give a cloud image ending .qcow2, .img or .raw";
    if (/\.(iso|xz|gz|zst|bz2|zip|tar)$/.test(url ? new URL(url).pathname : (file ?? "")))
      yield { path: `${section}.${url ? "url" : "file"}`, value: url ?? file, fix };
  }
  if (proxmox.ssh === false) return yield* tokenOnlyRules(settings);

  for (const [host, { hostKey }] of Object.entries(proxmox.ssh.hosts)) {
    const path = `proxmox.ssh.hosts.${host}`;
    if (!proxmox.hosts.includes(host)) yield { path, fix: `proxmox.hosts lists only ${proxmox.hosts.join(", ")}` };
    if (hostKey && !proxmox.preflight)
      yield { path: `${path}.hostKey`, fix: "the preflight pins it; leave proxmox.preflight on" };
  }
  if (settings.guest.privateKey)
    yield* noSnippetRules(settings, "guest.privateKey is for a template without cloud-init");
}

function* tokenOnlyRules(settings: Settings): Generator<Problem, void, void> {
  yield* noSnippetRules(settings, "with proxmox.ssh false none can be uploaded");
  const onDhcp = fixedNodes(planMachines(settings)).find(
    ({ address, settings: own }) => !address && !(own.image ?? settings.image).template,
  );
  if (onDhcp) {
    const fix =
      "a cloud image has no guest agent to tell its lease; give a static address, proxmox.ssh or an image.template";
    yield { path: `${onDhcp.path}.address`, reads: ["image"], fix };
  }
}

function* noSnippetRules(settings: Settings, reason: string): Iterable<Problem> {
  const fix = `it needs a cloud-init snippet, and ${reason}; remove one of the two`;
  if (settings.workerTemplate) yield { path: "workerTemplate", fix };
  for (const [section, { cloudConfig }] of allGiven(settings, "guest"))
    if (Object.keys(cloudConfig).length > 0) yield { path: `${section}.cloudConfig`, fix };
}
