import { yaml } from "../../cloudinit/yaml";
import { distributionOf } from "../distribution";
import { SERVER_LABEL } from "../distribution/contract";
import { digest } from "../settings/digest";
import { tolerationOf } from "../settings/labels-and-taints";
import { proxyOf, proxySecrets } from "../settings/proxy-environment";
import type { Settings } from "../settings/schema";
import { stepScript } from "../shell/step";
import type { Variables } from "../shell/variables";
import { type Addon, type Document, documentOf } from "./addon";
import { referenceTo } from "./manifests";
import { helmChartOf, valuesSecretOf } from "./release";
import { secretsIn, secretsInValues } from "./secrets";

/** When, and for which cluster, an add-on is applied. */
export interface Turn {
  /** It stands for the cluster's data, so that a restored cluster gets the objects again. */
  bootstrapId: string;
  /** How often the add-on has been found missing. */
  reinstalls?: number;
  /** Before nodes are Ready, a release is deployed and nothing is awaited. */
  isEarly?: boolean;
}

function addonScript(step: string, settings: Settings, name: string, variables: Variables, own: string[] = []): string {
  const ofHelm =
    step === "apply_addon" ? [] : ["addons/release", "addons/workloads", "addons/removal", "addons/attachments"];
  const libraries = [
    distributionOf(settings).scripts.admin,
    "addons/addon",
    ...ofHelm,
    ...own.map((it) => `addons/${it}`),
  ];
  return stepScript(step, libraries, settings, { NODE: name, ...variables });
}

export function applyScript(
  settings: Settings,
  name: string,
  { release, documents, proofs, step }: Addon,
  turn: Turn,
): string {
  const objects = inBatches(documents).flatMap((batch) => batch.flatMap((document) => document.objects));
  const variables = {
    BATCHES: batchTexts(documents),
    REFERENCES: objects.map(referenceTo),
    PROOFS: proofs.flatMap(({ namespace, object, condition, likelyCause }) => [
      namespace,
      object,
      condition,
      likelyCause,
    ]),
    SECRETS: objects.flatMap(secretsIn),
    // Another name would apply every add-on again.
    TURN: turn.bootstrapId + (turn.reinstalls || ""),
    ...step?.variables,
  };
  const own = step ? [step.library] : [];
  if (!release) return addonScript(step?.name ?? "apply_addon", settings, name, variables, own);

  const hasOwnCas = Boolean(settings.guest.trustedCas?.length) && !release.source.chartContent;
  const [first, helmChart] = [[...release.needs, valuesSecretOf(release)], helmChartOf(release, name, hasOwnCas)];
  return addonScript(
    step?.name ?? "apply_release",
    settings,
    name,
    {
      ...variables,
      ...helmVariables(settings),
      RELEASE: release.name,
      RELEASE_NAMESPACE: release.namespace,
      IS_BOOTSTRAP: String(release.isBootstrap ?? false),
      IS_EARLY: Number(turn.isEarly ?? false),
      HAS_OWN_CAS: Number(hasOwnCas),
      // The controller runs Helm again by itself when these change, and somebody must see that through.
      JOB_DIGEST: digest([settings.kubernetes.version, proxyOf(settings)]),
      FIRST_BATCHES: batchTexts(first.map(documentOf)),
      HELM_CHART: yaml(helmChart),
      DIGEST: digest([first, helmChart, turn.bootstrapId]),
      REFERENCES: [...first, helmChart, ...objects].map(referenceTo),
      SECRETS: [
        ...variables.SECRETS,
        ...first.flatMap(secretsIn),
        ...secretsInValues(release),
        ...proxySecrets(settings),
      ],
    },
    own,
  );
}

function helmVariables(settings: Settings): Variables {
  const distribution = distributionOf(settings);
  return {
    CONTROLLER: distribution.helmController(settings),
    SERVER_LABEL_VALUE: distribution.serverLabels[SERVER_LABEL]!,
    SERVER_TOLERATIONS: JSON.stringify(
      settings.controlPlane!.taints.map((taint) => ({
        op: "add",
        path: "/spec/tolerations/-",
        value: tolerationOf(taint),
      })),
    ),
  };
}

/** With the autoscaler go the Nodes whose names open with `nodePrefix`. A new `nonce` has it run again. */
export function removeScript(settings: Settings, names: string[], nodePrefix: string, nonce: string): string {
  const variables = { ADDONS: names, NODE_PREFIX: nodePrefix, DRAIN_TIMEOUT: settings.timeouts.drain, NONCE: nonce };
  return addonScript("remove_addons", settings, "add-ons", { ...variables, ...helmVariables(settings) }, [
    "kproximate",
    "proxmox-csi",
  ]);
}

export function unplannedScript(settings: Settings): string {
  return addonScript("refuse_unplanned", settings, "manifests", {});
}

/** Namespaces and CRDs go first. */
function inBatches(documents: Document[]): Document[][] {
  return [documents.filter(holdsOthers), documents.filter((document) => !holdsOthers(document))];
}

function batchTexts(documents: Document[]): string[] {
  return inBatches(documents)
    .map((batch) => batch.map(({ text }) => `---\n${text}${lineEnd(text)}`).join(""))
    .filter(Boolean);
}

function holdsOthers({ objects }: Document): boolean {
  return objects.some(({ kind }) => kind === "Namespace" || kind === "CustomResourceDefinition");
}

/** One more line break would become part of a closing `|+` block. */
function lineEnd(text: string): string {
  return text.endsWith("\n") ? "" : "\n";
}
