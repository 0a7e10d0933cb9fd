import * as pulumi from "@pulumi/pulumi";
import { bootstrapChartScripts } from "../addons/bootstrap-charts";
import { FIXED_WORKER, nodePrefix } from "../addons/kproximate";
import { userManifests } from "../addons/manifest-files";
import { wantedAddons, wantedReferences, wantedServices } from "../addons/wanted";
import type { ClusterContext } from "../cluster-context";
import type { WantedNode } from "../plan/situation";
import type { PlanEntry } from "../plan/words";
import { after, type Prerequisites } from "../pulumi/after";
import { unlessAbsent } from "../pulumi/declare-late";
import { DynamicResource, type Inputs } from "../pulumi/dynamic-resource";
import { PlainError } from "../pulumi/plain-error";
import { type Login, loginTo } from "../pulumi/remote-script";
import { digest } from "../settings/digest";
import { asksForReboot } from "../settings/guest";
import { imageLabel } from "../settings/image";
import { hardwareOf } from "../settings/machines";
import { autoscalerTemplateName, plannedName } from "./autoscaling";
import { digestsOf, filesDigest, formerDigests, inPlaceDigests, restartDigests } from "./digests";
import type { Group, Membership } from "./membership";
import type { Node } from "./node";
import { memberVariables } from "./node-scripts";
import { filePathsOf } from "./owned-files";
import { reachOf } from "./reach";
import { type Moves, type Outcome, rollout, type RolloutState, unfinished } from "./rollout-provider";

const NO_MOVES: Moves = { rebuilds: [], hosts: {}, plannedAt: 0 };

export interface RolloutArgs {
  context: ClusterContext;
  /** Absent only where there is no fixed node. */
  cluster: Membership | undefined;
  /** The servers, then each pool. */
  groups: Group[];
  prerequisites: Prerequisites;
}

/** The one step that observes the cluster, prints the plan, and takes every fixed node through lifecycle.ts. */
export class Rollout {
  /** Of the last run that had work to do. */
  readonly outcome: pulumi.Output<Outcome>;
  readonly plan: pulumi.Output<PlanEntry[]>;
  readonly done: Prerequisites;
  /** With the autoscaler: the name of its template, as the plan has passed it. */
  readonly templateName?: pulumi.Output<string>;
  /** By key: the host that a migration in this run has taken a machine to. */
  readonly migrations: pulumi.Output<Record<string, string>>;

  private readonly context: ClusterContext;
  private readonly servers: Node[];

  constructor(name: string, { context, cluster, groups, prerequisites }: RolloutArgs, parent: pulumi.Resource) {
    const { settings, withManifests, ledger } = context;
    const members = groups.flatMap(({ nodes, admission }) =>
      nodes.map((node) => ({ node, member: node.member(admission) })),
    );
    const logins = members.map(({ node, member }) => ({
      node,
      variables: node.desired(member).apply(memberVariables),
    }));
    const firsts = groups.flatMap(({ nodes }) => nodes[0]?.planned ?? []);
    this.context = context;
    this.servers = members.map(({ node }) => node).filter(({ planned }) => planned.role === "server");

    const references = pulumi.unsecret(withManifests.apply(wantedReferences));
    const templateName = settings.autoscaler && autoscalerTemplateName(context, cluster!);
    const { patch, hosts: awayHosts } = settings.maintenance;
    const adminServer = this.servers[0]?.planned.name ?? "";
    const firstGuess: Omit<Outcome, "references"> = {
      plan: [],
      plannedAt: 0,
      left: [],
      adminServer,
      droppedAddons: [],
      reinstalls: {},
      certificatesEnd: 0,
    };
    const inputs: Inputs<RolloutState> = {
      ...reachOf(context, logins),
      claims: ledger.claims,
      filePaths: context.birth.apply((birth) =>
        Object.fromEntries(firsts.map((planned) => [planned.role, filePathsOf(settings, planned, birth)])),
      ),
      bootstrapId: cluster?.bootstrapId ?? "",
      bootstrapCharts: cluster?.bootstrapId ? bootstrapChartScripts(context, cluster.bootstrapId) : [],
      wanted: {
        nodes: members.map(({ node, member }) => wantedNode(node, member, cluster!, context)),
        version: context.distribution.release(settings),
        versionSetting: settings.kubernetes.version ?? "",
        hasServers: this.servers.length > 0,
        hasApiAddress: settings.kubernetes.apiAddress !== undefined,
        isStarting: false,
        mayRecover: ledger.wasRestored.apply((was) => !was && settings.controlPlane?.serverToken !== undefined),
        protect: settings.controlPlane?.protect ?? true,
        discardVolumesOn: settings.discardVolumesOn,
        discardObjects: settings.discardObjects,
        addons: wantedAddons(settings),
        services: wantedServices(settings),
        references,
        emptyManifests: userManifests(settings).emptyFiles,
        emptiedManifests: [],
        patch: patch === undefined ? undefined : { text: patch, digest: digest(patch) },
        awayHosts,
        region: settings.name,
        cloneLabels: Object.keys(settings.workerTemplate?.labels ?? {}),
        nodePrefix: ledger.clusterId.apply((id) => nodePrefix(settings, id)),
        templateName,
        sshKey: settings.rotate.sshKey,
      },
      // The provider fills these in.
      earlierMembers: [],
      members: [],
      hasWork: false,
      outcome: { ...firstGuess, references, templateName },
      moves: NO_MOVES,
    };
    const dependsOn = after(prerequisites, ...groups.map(({ prepared }) => prepared));
    const resource = new DynamicResource(rollout, `${name}-rollout`, inputs, { parent, dependsOn });

    const outputs = resource as unknown as { outcome: pulumi.Output<Outcome>; moves: pulumi.Output<Moves> };
    const moves = pulumi
      .unsecret(unlessAbsent(outputs.moves))
      .apply((known = NO_MOVES) => (context.isThisRun(known.plannedAt) ? known : NO_MOVES));
    context.rebuildLine.open(moves.rebuilds);
    this.migrations = moves.hosts;
    this.outcome = outputs.outcome;
    this.templateName = templateName && plannedName(templateName, this.outcome);
    this.plan = pulumi.unsecret(
      this.outcome.apply(({ plan, plannedAt }) => (context.isThisRun(plannedAt) ? plan : [])),
    );
    this.done = after(resource, context.rebuildLine.ended);
  }

  /** Of the server that answered. */
  get adminLogin(): Login {
    const server = this.outcome.apply(({ adminServer }) =>
      Math.max(
        0,
        this.servers.findIndex(({ planned }) => planned.name === adminServer),
      ),
    );
    const pick = (part: "address" | "hostKey"): pulumi.Output<string> =>
      server.apply((index) => pulumi.output(this.servers[index]!.login[part]!));
    const { privateKeys, resolvedSettings: settings } = this.context;
    return loginTo({ address: pick("address"), hostKey: pick("hostKey"), privateKey: privateKeys[0]!, settings });
  }

  /** Once all else that is safe has been done, it fails the run if a node had to be left. */
  verdict(allElse: Prerequisites): Prerequisites {
    return pulumi.all([this.outcome, allElse]).apply(([{ left, plannedAt }]) => {
      if (left.length > 0 && this.context.isThisRun(plannedAt) && !pulumi.runtime.isDryRun())
        throw new PlainError(unfinished(left));
      return [];
    });
  }
}

/** Each digest is an output of its own, so that one which a preview cannot know hides no other. */
function wantedNode(
  { planned, aim, machine: { shape } }: Node,
  member: ReturnType<Node["member"]>,
  cluster: Membership,
  context: ClusterContext,
): Inputs<WantedNode> {
  const { key, name, path, settings } = planned;
  const role = planned.role as WantedNode["role"];
  const own = context.groupOf(planned);
  // The names are known at once, and the values once every secret is.
  const late = (digests: typeof inPlaceDigests): Record<string, pulumi.Output<string>> => {
    const resolved = own.resolvedSettings.apply((known) => digests(known, planned));
    return Object.fromEntries(Object.keys(digests(own.settings, planned)).map((it) => [it, resolved[it]!]));
  };
  const former = pulumi
    .all([member, context.ledger.bornAt, context.inherited])
    .apply((known) => formerDigests(...known));
  return {
    key,
    name,
    role,
    identity: aim.identity,
    host: aim.host,
    hosts: planned.hosts,
    isDue: aim.isDue,
    image: { made: aim.image, wanted: imageLabel(own.settings.image) },
    group: path,
    maxUnavailable: context.settings.workers[path.replace("workers.", "")]?.maxUnavailable ?? 1,
    labels: { ...(role === "worker" && context.settings.autoscaler && FIXED_WORKER), ...settings.labels },
    taints: settings.taints,
    shape,
    applied: {
      inPlace: { sshKeys: own.authorizedKeys.apply(digest), ...late(inPlaceDigests) },
      details: digestsOf(shape.details),
      restart: {
        ...late(restartDigests),
        token: cluster.secrets.apply(digest),
        ...(role === "worker" && { endpoint: cluster.endpoint.apply(digest) }),
      },
      hardware: digest([hardwareOf(settings), shape.hardware.digest]),
    },
    rebootsFor: (["commands", "afterJoin"] as const).filter((list) => asksForReboot(own.settings.guest[list])),
    mends: context.distribution.mends(own.settings, planned),
    files: member.apply(filesDigest),
    former: { disruption: former.disruption, files: former.files },
  };
}
