// Stack files as plain settings. It loads no Pulumi, so tests of pure code stay quick.
import { load } from "js-yaml";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";

export const root = resolve(__dirname, "../..");
export const API_TOKEN = "ci@pve!up=00000000-0000-4000-8000-000000000001";

/** The `kubestead:` keys of a stack file's text, or of a fragment of its `config`. */
export function settingsIn(text: string) {
  const file = load(text) as Record<string, any>;
  const entries = Object.entries(file.config ?? file).filter(([key]) => key.startsWith("kubestead:"));
  return Object.fromEntries(entries.map(([key, value]) => [key.slice("kubestead:".length), value])) as any;
}

/** A stack file that needs no Proxmox, with edits by path such as `controlPlane.count`. Undefined removes. */
export function stackFile(file: string, edits: Record<string, unknown> = {}) {
  const settings = settingsIn(readFileSync(resolve(root, file), "utf8"));
  if (settings.proxmox) Object.assign(settings.proxmox, { apiToken: API_TOKEN, preflight: false });
  for (const [path, value] of Object.entries(edits)) {
    const steps = path.split(".");
    const key = steps.pop()!;
    const section = steps.reduce((tree, step) => (tree[step] ??= {}), settings);
    if (value === undefined) delete section[key];
    else section[key] = value;
  }
  return settings;
}

export function londonA(edits: Record<string, unknown> = {}) {
  return stackFile("Pulumi.london-a.yaml", edits);
}
