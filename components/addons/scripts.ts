import { distributionOf } from "../distribution";
import type { Settings } from "../settings/schema";
import type { Variables } from "../shell/variables";
import { stepScript } from "../shell/step";
import type { Addon, Document, KubeObject } from "./addon";
import { referenceTo } from "./manifests";

/** The top-level setting that an add-on comes from. */
export type AddonName = "autoscaler" | "flux" | "manifests";

const SHORTEST_SECRET = 4;

function addonScript(step: string, settings: Settings, name: string, variables: Variables): string {
  return stepScript(step, [distributionOf(settings).scripts.admin, "addons/addon"], settings, {
    NODE: name,
    ...variables,
  });
}

/** `nonce` stands for the cluster's data, so that a restored cluster gets the objects again. */
export function applyScript(settings: Settings, name: AddonName, { documents, proofs }: Addon, nonce: string): string {
  const batches = [documents.filter(holdsOthers), documents.filter((document) => !holdsOthers(document))];
  const objects = batches.flat().flatMap((document) => document.objects);
  return addonScript("apply_addon", settings, name, {
    BATCHES: batches.map((batch) => batch.map(({ text }) => `---\n${text}${lineEnd(text)}`).join("")).filter(Boolean),
    REFERENCES: objects.map(referenceTo),
    PROOFS: proofs.flatMap(({ namespace, object, condition, likelyCause }) => [
      namespace,
      object,
      condition,
      likelyCause,
    ]),
    SECRETS: objects.flatMap(secretsIn),
    // Another name would apply every add-on again.
    TURN: nonce,
  });
}

/** With the autoscaler go the Nodes whose names open with `nodePrefix`. A new `nonce` has it run again. */
export function removeScript(settings: Settings, names: string[], nodePrefix: string, nonce: string): string {
  const variables = { ADDONS: names, NODE_PREFIX: nodePrefix, DRAIN_TIMEOUT: settings.timeouts.drain, NONCE: nonce };
  return addonScript("remove_addons", settings, "add-ons", variables);
}

export function unplannedScript(settings: Settings): string {
  return addonScript("refuse_unplanned", settings, "manifests", {});
}

function holdsOthers({ objects }: Document): boolean {
  return objects.some(({ kind }) => kind === "Namespace" || kind === "CustomResourceDefinition");
}

/** One more line break would become part of a closing `|+` block. */
function lineEnd(text: string): string {
  return text.endsWith("\n") ? "" : "\n";
}

/** The API server's refusal may quote a Secret's values, line by line. */
function secretsIn({ kind, data, stringData }: KubeObject): string[] {
  if (kind !== "Secret") return [];
  return [data, stringData]
    .flatMap((entries) => Object.values(entries ?? {}).flatMap((value) => String(value).split("\n")))
    .filter((line) => line.trim().length >= SHORTEST_SECRET);
}
