import * as pulumi from "@pulumi/pulumi";
import { FIXED_WORKER, nodePrefix } from "../addons/kproximate";
import { userManifests } from "../addons/manifest-files";
import { wantedAddons, wantedReferences, wantedServices } from "../addons/wanted";
import { forUpgradeOfReport } from "../compat/frozen-hashes";
import { filesDigest } from "../distribution";
import { digestsOf, inPlaceDigests, restartDigests } from "../guest/digests";
import { filePathsOf } from "../guest/owned-files";
import { memberVariables } from "../guest/scripts";
import type { Contact } from "../hypervisor/vm-notes";
import { SERVER_TOKEN } from "../plan/credentials";
import type { WantedNode } from "../plan/situation";
import type { PlanEntry } from "../plan/words";
import { type Moves, type Outcome, rollout, type RolloutState, unfinished } from "../providers/rollout";
import { after, type Prerequisites } from "../pulumi/after";
import { unlessAbsent } from "../pulumi/declare-late";
import { DynamicResource, type Inputs } from "../pulumi/dynamic-resource";
import { PlainError } from "../pulumi/plain-error";
import { type Login, loginTo } from "../pulumi/remote-script";
import { RUN_ID } from "../pulumi/run-id";
import { digest } from "../settings/digest";
import { asksForReboot } from "../settings/guest";
import { imageLabel } from "../settings/image";
import { hardwareOf } from "../settings/machines";
import { autoscalerTemplateName, plannedName } from "./autoscaling";
import { bootstrapChartScripts } from "./bootstrap-charts";
import type { ClusterContext } from "./cluster-context";
import type { Group, Membership } from "./membership";
import type { Node, NodeInfo } from "./node";
import { nodeAccessOf } from "./node-access";

const NO_MOVES: Moves = { hosts: {}, contacts: {}, plannedIn: "" };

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

  private readonly moves: pulumi.Output<Moves>;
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
    const { ansible, workers } = settings;
    const { patch, hosts: awayHosts } = settings.maintenance;
    const adminServer = this.servers[0]?.planned.name ?? "";
    const firstGuess: Omit<Outcome, "references"> = {
      plan: [],
      plannedIn: "",
      reimages: {},
      left: [],
      adminServer,
      droppedAddons: [],
      reinstalls: {},
      certificatesEnd: 0,
    };
    const inputs: Inputs<RolloutState> = {
      ...nodeAccessOf(context, logins),
      claims: ledger.claims,
      filePaths: context.birth.apply((birth) =>
        Object.fromEntries(firsts.map((planned) => [planned.role, filePathsOf(settings, planned, birth)])),
      ),
      runId: RUN_ID,
      systems: pulumi.secret(Object.fromEntries(members.map(({ node }) => [node.planned.key, systemFor(node)]))),
      playbook: ansible?.when === "beforeInstall" ? { file: ansible.playbook, pools: Object.keys(workers) } : undefined,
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
        credentials: cluster?.credentials,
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
    this.moves = pulumi
      .unsecret(unlessAbsent(outputs.moves))
      .apply((known = NO_MOVES) => (known.plannedIn === RUN_ID ? known : NO_MOVES));
    this.outcome = outputs.outcome;
    this.templateName = templateName && plannedName(templateName, this.outcome);
    const ofNodes = this.outcome.apply(({ plan, plannedIn }) => (plannedIn === RUN_ID ? plan : []));
    const parts = pulumi.all([cluster?.recovery?.plan ?? pulumi.output<PlanEntry[]>([]), ofNodes]);
    this.plan = pulumi.unsecret(parts.apply((both) => both.flat()));
    this.done = after(resource);
  }

  /** As the rollout leaves it. A rebuild may bring a new lease, or a new host key. */
  private latest({ planned, login }: Node, part: keyof Contact): pulumi.Input<string> {
    if (part === "address" && planned.address) return planned.address;
    return this.moves.apply(({ contacts }) => pulumi.output(contacts[planned.name]?.[part] ?? login[part]!));
  }

  contactOf(node: Node): Inputs<Contact> {
    return { address: this.latest(node, "address"), hostKey: this.latest(node, "hostKey") };
  }

  infoOf(node: Node): pulumi.Output<NodeInfo> {
    const { key, name, role, vmId: id } = node.planned;
    const host = pulumi.all([this.moves, node.record]).apply(([{ hosts }, record]) => hosts[key] || record.host);
    return pulumi.output({ name, role: role as NodeInfo["role"], address: this.latest(node, "address"), host, id });
  }

  /** Changes whenever the node gets a new system, by a rebuild or with a new machine. */
  systemOf({ planned, record }: Node): pulumi.Output<string> {
    const count = pulumi.unsecret(this.outcome.apply(({ reimages }) => reimages?.[planned.key] ?? 0));
    return pulumi.all([record, count]).apply(([{ identity }, known]) => (known ? `${identity} ${known}` : identity));
  }

  /** Of the server that answered. */
  get adminLogin(): Login {
    const server = this.outcome.apply(({ adminServer }) =>
      Math.max(
        0,
        this.servers.findIndex(({ planned }) => planned.name === adminServer),
      ),
    );
    const pick = (part: keyof Contact): pulumi.Output<string> =>
      server.apply((index) => pulumi.output(this.latest(this.servers[index]!, part)));
    const { privateKeys, resolvedSettings: settings } = this.context;
    return loginTo({ address: pick("address"), hostKey: pick("hostKey"), privateKey: privateKeys[0]!, settings });
  }

  /** Once all else that is safe has been done, it fails the run if a node had to be left. */
  verdict(allElse: Prerequisites): Prerequisites {
    return pulumi.all([this.outcome, allElse]).apply(([{ left, plannedIn }]) => {
      if (left.length > 0 && plannedIn === RUN_ID && !pulumi.runtime.isDryRun()) throw new PlainError(unfinished(left));
      return [];
    });
  }
}

function systemFor({ planned, record, machine }: Node): pulumi.Output<RolloutState["systems"][string]> {
  const system = (): pulumi.Output<object> => machine.system().apply((it) => ({ ...it, isOnDhcp: !planned.address }));
  return record.apply(({ rebuild }) => rebuild && system()) as never;
}

/** Each digest is an output of its own, so that one which a preview cannot know hides no other. */
function wantedNode(
  { planned, record, host, machine: { shape } }: Node,
  member: ReturnType<Node["member"]>,
  cluster: Membership,
  context: ClusterContext,
): Inputs<WantedNode> {
  const { key, name, path, settings } = planned;
  const role = planned.role as WantedNode["role"];
  const own = context.groupOf(planned);
  const { serverToken } = cluster.credentials ?? {};
  // The names are known at once, and the values once every secret is.
  const late = (digests: typeof inPlaceDigests): Record<string, pulumi.Output<string>> => {
    const resolved = own.resolvedSettings.apply((known) => digests(known, planned));
    return Object.fromEntries(Object.keys(digests(own.settings, planned)).map((it) => [it, resolved[it]!]));
  };
  return {
    key,
    name,
    role,
    identity: record.identity,
    host,
    hosts: planned.hosts,
    nextBuild: record.apply(({ rebuild }) => rebuild?.build),
    image: { made: record.apply(({ build }) => build?.image ?? ""), wanted: imageLabel(own.settings.image) },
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
        ...(role === "server" && serverToken && { [SERVER_TOKEN]: serverToken.digest }),
        ...(role === "worker" && { endpoint: cluster.endpoint.apply(digest) }),
      },
      hardware: digest([hardwareOf(settings), shape.hardware.digest]),
    },
    rebootsFor: (["commands", "afterJoin"] as const).filter((list) => asksForReboot(own.settings.guest[list])),
    files: member.apply(filesDigest),
    ...forUpgradeOfReport(
      member,
      context.ledger.bornAt,
      context.remembered.inherited,
      context.distribution.pendingFixes(own.settings, planned),
    ),
  };
}
