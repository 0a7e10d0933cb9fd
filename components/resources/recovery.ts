import * as pulumi from "@pulumi/pulumi";
import { bucketOf } from "../backup/bucket";
import { repositoryOf } from "../backup/scripts";
import { preparationVariables } from "../guest/scripts";
import type { PlanEntry } from "../plan/words";
import { recovery, type RecoveryState } from "../providers/recovery";
import { after, type Prerequisites } from "../pulumi/after";
import { declareLate } from "../pulumi/declare-late";
import { DynamicResource, type Inputs } from "../pulumi/dynamic-resource";
import { RUN_ID } from "../pulumi/run-id";
import type { DesiredServers, Recovered } from "../recovery/act";
import type { Buckets } from "../recovery/observe";
import { withoutPrefix } from "../settings/addresses";
import { fixedNodes } from "../settings/plan";
import { declinedBackup, requestsIn } from "../settings/recovery";
import type { Settings } from "../settings/schema";
import type { ClusterContext } from "./cluster-context";
import type { Node } from "./node";
import { nodeAccessOf } from "./node-access";

export interface Recovery {
  /** Secret. Unknown in the preview of a run that restores. */
  recovered: pulumi.Output<Recovered>;
  plan: pulumi.Output<PlanEntry[]>;
  done: Prerequisites;
}

interface RecoveryArgs {
  context: ClusterContext;
  servers: Node[];
  /** The stack's own, the oldest first. */
  serverSecrets: pulumi.Output<string>[];
  agentSecret: pulumi.Output<string>;
  prerequisites: Prerequisites;
}

const NOTHING: Recovered = { mark: 0 };

/** The step before the bootstrap, which brings a cluster back. A stack that has nothing to restore from has none. */
export function recover(name: string, args: RecoveryArgs, parent: pulumi.Resource): Recovery {
  const { context, prerequisites } = args;
  const { backup, copyFrom } = context.settings;
  const late = declareLate(context.ledger.wasRestored, (wasRestored): Recovery => {
    if (!wasRestored && !backup && !copyFrom)
      return { recovered: pulumi.output(NOTHING), plan: pulumi.output([]), done: prerequisites };
    const opts = { parent, dependsOn: prerequisites, additionalSecretOutputs: ["recovered"] };
    const resource = new DynamicResource(recovery, `${name}-recovery`, inputsOf(args), opts);
    const outputs = resource as unknown as {
      [Key in keyof RecoveryState]-?: pulumi.Output<Required<RecoveryState>[Key]>;
    };
    const plan = outputs.announced.apply(({ plan, plannedIn }) => (plannedIn === RUN_ID ? plan : []));
    return { recovered: outputs.recovered, plan, done: after(resource) };
  });
  return { recovered: late((it) => it.recovered), plan: late((it) => it.plan), done: late((it) => it.done) };
}

function inputsOf(args: RecoveryArgs): Inputs<RecoveryState> {
  const { context, servers } = args;
  const { settings, plan, distribution } = context;
  const requests = requestsIn(settings);
  const logins = servers.map((node) => ({ node, variables: node.guest.apply(preparationVariables) }));
  const { apiAddress } = settings.kubernetes;
  return {
    ...nodeAccessOf(context, logins),
    claims: context.ledger.claims,
    runId: RUN_ID,
    buckets: pulumi.secret(context.resolvedSettings.apply(bucketsOf)),
    desired: Object.keys(requests).length > 0 || settings.copyFrom ? desiredServers(args) : undefined,
    wanted: {
      requests,
      declined: declinedBackup(settings.restoreFrom),
      copyAt: settings.copyFrom?.at,
      doneRestore: context.remembered.allowances.doneRestore,
      version: distribution.release(settings),
      servers: plan.servers.map(({ key, name }) => ({ key, name })),
      nodes: fixedNodes(plan).map(({ name }) => name),
      addresses: [
        ...fixedNodes(plan).flatMap(({ address }) => address ?? []),
        ...(apiAddress ? [withoutPrefix(apiAddress)] : []),
        ...(settings.loadBalancer?.addresses ?? []),
      ],
      volumeOwner: settings.volumes?.ownerId,
    },
    // The provider fills these in.
    memory: { mark: 0, done: [] },
    announced: { plan: [], plannedIn: "" },
    hasSeenCluster: false,
    recovered: NOTHING,
  };
}

function bucketsOf(settings: Settings): Buckets {
  const { backup, copyFrom, name, guest } = settings;
  const { s3 } = settings.controlPlane!.backup;
  // Where no folder is given, a stored snapshot may also lie at the top of the bucket.
  const folders = s3?.folder === undefined ? [name, ""] : [name];
  return {
    backup: backup && repositoryOf(settings, backup),
    copyFrom: copyFrom && repositoryOf(settings, copyFrom),
    snapshots: s3 ? folders.map((folder) => bucketOf(s3, folder, guest.trustedCas)) : [],
  };
}

function desiredServers({ servers, serverSecrets, agentSecret }: RecoveryArgs): pulumi.Output<DesiredServers> {
  const credentials = pulumi.output({ role: "server" as const, serverSecret: "", agentSecret });
  const all = pulumi.all(servers.map((node) => node.desired(node.member({ credentials, passwordSeed: "" }))));
  return pulumi.secret(
    pulumi.all([all, pulumi.all(serverSecrets), agentSecret]).apply(([known, ...secrets]): DesiredServers => {
      const { settings, keys, birth } = known[0]!;
      const machines = known.map(({ machine, devices }) => ({ machine, devices }));
      return { settings, keys, birth, machines, serverSecrets: secrets[0], agentSecret: secrets[1] };
    }),
  );
}
