import { fixedNodes, planMachines } from "../../settings/plan";
import type { Problem } from "../../settings/problems";
import type { ProxmoxSettings } from "../../settings/proxmox";
import type { Settings } from "../../settings/schema";

const NO_TOKEN = "run `pulumi config set --secret --path proxmox.apiToken`, or set PROXMOX_VE_API_TOKEN";

/** What Proxmox cannot do, as far as the settings alone tell. */
export function* proxmoxRules(settings: Settings, proxmox: ProxmoxSettings): Generator<Problem, void, void> {
  if (!proxmox.apiToken && proxmox.preflight) yield { path: "proxmox.apiToken", fix: `it is not set; ${NO_TOKEN}` };

  const imagePath = settings.image.url ? new URL(settings.image.url).pathname : (settings.image.file ?? "");
  if (/\.(iso|xz|gz|zst|bz2|zip|tar)$/.test(imagePath)) {
    const [path, value] = settings.image.url ? ["image.url", settings.image.url] : ["image.file", settings.image.file];
    yield {
      path,
      value,
      fix: "Proxmox imports only a plain disk image; give a cloud image ending .qcow2, .img or .raw",
    };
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
  const onDhcp = fixedNodes(planMachines(settings)).find(({ address }) => !address);
  if (onDhcp && !settings.image.template) {
    const fix =
      "a cloud image has no guest agent to tell its lease; give a static address, proxmox.ssh or an image.template";
    yield { path: `${onDhcp.path}.address`, reads: ["image"], fix };
  }
}

function* noSnippetRules({ workerTemplate, guest }: Settings, reason: string): Iterable<Problem> {
  const fix = `it needs a cloud-init snippet, and ${reason}; remove one of the two`;
  if (workerTemplate) yield { path: "workerTemplate", fix };
  if (Object.keys(guest.cloudConfig).length > 0) yield { path: "guest.cloudConfig", fix };
}
