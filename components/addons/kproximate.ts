import { createHmac } from "node:crypto";
import type { PodAccess } from "../hypervisor/hypervisor";
import { OUR_RELEASES } from "../settings/our-releases";
import type { Settings } from "../settings/schema";
import {
  type Addon,
  AUTHORITY_MOUNT,
  AUTHORITY_VOLUME,
  authorityAnnotations,
  authorityObject,
  clusterDomain,
  type KubeObject,
  onServers,
} from "./addon";
import { fromPinned } from "./release";

/** Both release and namespace. The chart finds RabbitMQ only under this release name. */
const NAME = OUR_RELEASES.autoscaler;

/** It weighs the load on its own nodes against all that lack this label, and would remake a full one without end. */
export const FIXED_WORKER = { "node-role.kubernetes.io/master": "true" };

/** The chart names this with no tag, and hands it every secret. */
const CURL = "curlimages/curl";
const PINNED_CURL = `${CURL}:8.16.0`;

export interface Scaling {
  templateName: string;
  nodePrefix: string;
  access: PodAccess;
  /** Letters and digits only: kproximate puts it into a URL unescaped. */
  queuePassword: string;
}

/** kproximate claims every VM named `<prefix>-<uuid>`, so no other cluster may share this. A Node's name has room for 26. */
export function nodePrefix({ name }: Settings, clusterId: string): string {
  return `${shortened(name, 17)}-${clusterId}`;
}

/**
 * kproximate replaces each node that came from a template of another name, so the name ends in a hash of all that
 * shapes a clone. Files and commands may be secret; keyed with the node token, the hash tells nothing of them.
 */
export function templateName(settings: Settings, plainName: string, nodeToken: string, patch = ""): string {
  const { version, agentConfig, registries, kubeadm } = settings.kubernetes;
  const { description, hosts, ...machine } = settings.workerTemplate!;
  const { bridge, vlan, mtu } = settings.proxmox!;
  const shape = [version, agentConfig, registries, settings.guest, settings.image, settings.network?.dns, machine];
  const hash = createHmac("sha256", nodeToken)
    .update(
      JSON.stringify([
        ...shape,
        bridge,
        vlan,
        settings.autoscaler!.revision,
        ...[patch, kubeadm, mtu, settings.proxy, settings.network?.searchDomains].filter(Boolean),
        ...[settings.firewall, settings.rotate.kubeconfig].filter(Boolean),
      ]),
    )
    .digest("hex");
  return `${shortened(plainName, 54)}-${hash.slice(0, 8)}`;
}

function shortened(name: string, length: number): string {
  return name.slice(0, length).replace(/-+$/, "");
}

export function kproximate(settings: Settings, scaling: Scaling): Addon {
  const [pmUserID = "", pmToken] = scaling.access.apiToken.split("=");
  const { authority } = scaling.access;
  const secretValues = {
    kproximate: { secrets: { pmToken } },
    rabbitmq: { auth: { password: scaling.queuePassword } },
  };
  const release = {
    name: NAME,
    namespace: NAME,
    ...fromPinned(settings.autoscaler!.chart, secretValues),
    values: values(settings, scaling, pmUserID),
    needs: [
      { apiVersion: "v1", kind: "Namespace", metadata: { name: NAME } },
      authorityObject(NAME, authority),
      ...refusalOfUntagged(),
    ],
    // Its job has the token.
    isBootstrap: true,
  };
  const patches = ["controller", "worker"].flatMap((part) => {
    const spec = {
      initContainers: [{ name: `${part}-wait-for-rabbitmq`, image: PINNED_CURL }],
      containers: [{ name: `${NAME}-${part}`, volumeMounts: [AUTHORITY_MOUNT] }],
      volumes: [AUTHORITY_VOLUME],
    };
    const metadata = { annotations: authorityAnnotations(authority) };
    return [`${NAME}-${part}`, JSON.stringify({ spec: { template: { metadata, spec } } })];
  });
  const step = { name: "apply_autoscaler", library: "kproximate", variables: { PATCHES: patches } };
  return { release, documents: [], proofs: [], step };
}

/** So that no pod starts with that image between Helm and the patch. */
function refusalOfUntagged(): KubeObject[] {
  const common = { apiVersion: "admissionregistration.k8s.io/v1", metadata: { name: `kubestead-${NAME}` } };
  const resourceRules = [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] }];
  const namespaceSelector = { matchLabels: { "kubernetes.io/metadata.name": NAME } };
  const validation = {
    expression: `!has(object.spec.initContainers) || object.spec.initContainers.all(it, it.image != '${CURL}')`,
    message: `${CURL} has no tag; pulumi up pins it`,
  };
  return [
    {
      ...common,
      kind: "ValidatingAdmissionPolicy",
      spec: { matchConstraints: { resourceRules, namespaceSelector }, validations: [validation] },
    },
    {
      ...common,
      kind: "ValidatingAdmissionPolicyBinding",
      spec: { policyName: common.metadata.name, validationActions: ["Deny"] },
    },
  ];
}

function values(settings: Settings, scaling: Scaling, pmUserID: string): object {
  const { autoscaler, proxmox, workerTemplate, timeouts } = settings;
  const config = {
    pmUrl: `${scaling.access.endpoint}/api2/json`,
    pmUserID,
    pmAllowInsecure: autoscaler!.insecure ?? proxmox!.insecure,
    maxKpNodes: autoscaler!.maxNodes,
    loadHeadroom: autoscaler!.headroom,
    kpNodeTemplateName: scaling.templateName,
    kpLocalTemplateStorage: true,
    kpNodeNamePrefix: scaling.nodePrefix,
    kpNodeCores: workerTemplate!.cores,
    // As text: Helm would print a large number with an exponent.
    kpNodeMemory: String(workerTemplate!.memory),
    // With no label to set, it skips its own template label too, and then replaces each node for ever.
    kpNodeLabels: "kubestead.io/autoscaled=true",
    // Its encoding of a key breaks on a comment. This way a clone keeps the template's keys.
    kpNodeDisableSsh: true,
    // A node that is Ready any later leaves a worker of kproximate spinning for good.
    waitSecondsForJoin: Math.max(1800, 3 * timeouts.ready),
    waitSecondsForProvision: 600,
  };
  // There it never evicts itself or its queue.
  const placement = onServers(settings);
  // The chart's own image, bitnami/rabbitmq, was withdrawn.
  return {
    kproximate: { config },
    ...placement,
    rabbitmq: { image: { repository: "bitnamilegacy/rabbitmq" }, clusterDomain: clusterDomain(settings), ...placement },
  };
}
