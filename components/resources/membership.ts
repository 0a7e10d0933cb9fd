import * as pulumi from "@pulumi/pulumi";
import type { WantedCredentials } from "../plan/situation";
import type { Prerequisites } from "../pulumi/after";
import { shortDigest } from "../settings/digest";
import type { Settings } from "../settings/schema";
import type { ClusterContext } from "./cluster-context";
import type { Admission, Node } from "./node";
import type { Recovery } from "./recovery";

/** A running cluster, as its workers see it. */
export interface Membership {
  endpoint: pulumi.Output<string>;
  nodeToken: pulumi.Output<string>;
  passwordSeed: pulumi.Output<string>;
  /** What the nodes' tokens are made from. A preview knows it unless it changes. */
  secrets: pulumi.Output<string[]>;
  /** Of the step that started or restored the cluster. A cluster that is not ours has none. */
  bootstrapId?: pulumi.Output<string>;
  recovery?: Recovery;
  /** Absent too where they cannot be rotated. */
  credentials?: PlannedCredentials;
}

/** Each digest is an output of its own, so that a preview knows all else. */
type PlannedCredentials = Omit<WantedCredentials, "serverToken" | "clientCa"> &
  Partial<Record<"serverToken" | "clientCa", { generation: number; digest: pulumi.Output<string> }>>;

export function wantedCredentials(
  { rotate, kubernetes }: Settings,
  serverSecret: pulumi.Output<string>,
  clientCa?: pulumi.Output<{ certificate: string }>,
): PlannedCredentials | undefined {
  if (kubernetes.distribution !== "k3s") return undefined;
  const ofCa = clientCa?.apply(({ certificate }) => shortDigest(certificate.replace(/-----.*-----|\s/g, "")));
  return {
    serverToken:
      rotate.serverToken > 0 ? { generation: rotate.serverToken, digest: serverSecret.apply(shortDigest) } : undefined,
    clientCa: ofCa && { generation: rotate.kubeconfig, digest: ofCa },
    encryptsSecrets: String(kubernetes.serverConfig["secrets-encryption"]) === "true",
  };
}

/** The servers, or a pool. */
export interface Group {
  nodes: Node[];
  admission: Admission;
  /** Done when every new machine has booted, and is ready to join. */
  prepared: Prerequisites;
  guards: Prerequisites[];
}

/** The cluster that `kubernetes.join` names, if it names one. */
export function existingCluster(
  name: string,
  context: ClusterContext,
  parent: pulumi.Resource,
): Membership | undefined {
  if (!context.settings.kubernetes.join) return undefined;
  const join = context.resolvedSettings.apply(({ kubernetes }) => kubernetes.join!);
  return {
    endpoint: pulumi.unsecret(join.endpoint),
    nodeToken: join.token,
    passwordSeed: context.randomSecret(`${name}-password-seed`, { parent }),
    secrets: join.apply(({ token }) => [token]),
  };
}
