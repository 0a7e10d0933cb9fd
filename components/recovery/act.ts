// Carries an order out. A run that is cut short anywhere is done again from the start.
import { createReadStream, statSync } from "node:fs";
import { BucketReader } from "../backup/bucket";
import { repositoryVariables, resticRelease } from "../backup/scripts";
import { type DesiredNode, memberVariables, nodePassword } from "../guest/scripts";
import type { Control } from "../hypervisor/control";
import { warn } from "../pulumi/engine";
import { inTurn } from "../pulumi/in-turn";
import type { NodeAccess } from "../rollout/inputs";
import type { Scripts } from "../rollout/scripts";
import { shortDigest } from "../settings/digest";
import type { Variables } from "../shell/variables";
import { type Buckets, LiveSources } from "./observe";
import type { Memory, Order, Origin, Volumes, WantedRecovery } from "./situation";

/** The servers, with what they share given once. */
export interface DesiredServers extends Omit<DesiredNode, "machine" | "devices" | "password" | "credentials"> {
  /** The stack's own, the oldest first. */
  serverSecrets: string[];
  agentSecret: string;
  machines: Pick<DesiredNode, "machine" | "devices">[];
}

export interface RecoveryInputs extends NodeAccess {
  wanted: WantedRecovery;
  /** Secret. */
  buckets: Buckets;
  /** Secret. Only while the settings ask for a recovery or a copy. */
  desired?: DesiredServers;
  memory: Memory;
}

/** What the last recovery has left. */
export interface Recovered {
  mark: number;
  /** These two are the restored cluster's, where they are not the stack's own. */
  serverSecret?: string;
  passwordSeed?: string;
  nodeToken?: string;
  volumes?: Volumes;
}

type Secrets = Required<Pick<Recovered, "serverSecret" | "passwordSeed">>;

export class Recovering {
  constructor(
    private readonly inputs: RecoveryInputs,
    private readonly control: Control,
    private readonly scripts: Scripts,
  ) {}

  async carryOut(order: Order, earlier: Recovered): Promise<Recovered> {
    const { wanted, desired, memory } = this.inputs;
    if (order.work === "restore") return this.restore(order, earlier);
    if (order.work === "takeOver") return readRecovered(await this.on(order.server, "print_recovered"));
    const release = resticRelease(desired!.settings.copyFrom!);
    await inTurn(wanted.servers, wanted.servers.length, ({ name }) => this.on(name, "install_restic", release));
    return { mark: memory.mark, volumes: order.volumes };
  }

  private async restore(order: Order & { work: "restore" }, earlier: Recovered): Promise<Recovered> {
    const { wanted, desired, memory } = this.inputs;
    const { server, origin, volumes, setting } = order;
    const { settings, serverSecrets } = desired!;
    const others = wanted.servers.map(({ name }) => name).filter((name) => name !== server);
    const common: Variables = {
      ...(settings.backup && repositoryVariables(settings, settings.backup)),
      ORIGIN: origin.kind,
      SETTING: setting,
    };

    // Up to the loading of the data, taking the setting back is all it takes to have the old cluster again.
    await this.start(server);
    if (origin.kind === "file") await this.upload(server, origin.path);
    const ofSource = { ...common, ...this.variablesOf(origin), SECRETS: common.RESTIC_SECRETS ?? [] };
    const [digests = "", remark] = (await this.on(server, "fetch_etcd", ofSource)).split("\n");
    if (remark) await warn(remark);
    const secrets = await this.secretsOf(origin, digests, earlier);
    const variables = { ...common, ...memberVariables(desiredServer(desired!, server, secrets)) };
    const members: string[] = [];
    // One at a time, so that two which were off never make a majority.
    for (const name of [server, ...others]) {
      await this.start(name);
      if (await this.on(name, "halt_server")) members.push(name);
    }
    await this.on(server, "replace_etcd", variables);
    await inTurn(others, others.length, (name) => this.on(name, "leave_old_etcd"));

    const foreign = Object.entries(secrets).filter(([, secret]) => secret !== serverSecrets[0]);
    const recovered: Recovered = { mark: memory.mark, volumes, ...Object.fromEntries(foreign) };
    const printed = await this.on(server, "settle", {
      ...variables,
      ...(await this.freeVolumes(origin)),
      OTHER_SERVERS: others,
      NEW_SERVERS: others.filter((name) => !members.includes(name)),
      FILLS_CLAIMS: Number(volumes !== undefined),
      DONE: memory.done.join(" "),
      RECOVERED: `${JSON.stringify(memory)}\n${JSON.stringify(recovered)}\n`,
    });
    return readRecovered(printed);
  }

  /** `digests` are those of the tokens that the data names. A snapshot may be from before a rotation. */
  private async secretsOf(origin: Origin, digests: string, earlier: Recovered): Promise<Secrets> {
    const { desired, buckets } = this.inputs;
    if (origin.kind === "backup") {
      const sources = new LiveSources(buckets, this.control);
      const { serverSecret, passwordSeed = serverSecret } = await sources.clusterIn("backup", origin);
      return { serverSecret, passwordSeed };
    }
    const [first, ...later] = desired!.serverSecrets as [string, ...string[]];
    const { serverSecret = first, passwordSeed = first } = earlier;
    const known = [first, passwordSeed, serverSecret, ...later];
    return { serverSecret: known.findLast((it) => digests.includes(shortDigest(it))) ?? serverSecret, passwordSeed };
  }

  private variablesOf(origin: Origin): Variables {
    if (origin.kind === "survivor") return {};
    if (origin.kind === "backup") return { RECORD: origin.record.id };
    if (origin.kind === "file") return { SNAPSHOT: origin.path, BYTES: statSync(origin.path).size };
    const { buckets, desired } = this.inputs;
    const { "etcd-s3-skip-ssl-verify": isUnchecked, "etcd-s3-endpoint-ca": ca } =
      desired!.settings.kubernetes.serverConfig;
    return {
      SNAPSHOT: origin.name,
      SNAPSHOT_URLS: buckets.snapshots.map((bucket) => new BucketReader(bucket).signedAddress(origin.name)),
      SKIPS_TLS_CHECK: String(isUnchecked ?? false),
      BUCKET_CA: String(ca ?? ""),
    };
  }

  private async upload(server: string, path: string): Promise<void> {
    await this.scripts.announce(server, `uploading ${path}`);
    await this.scripts.ask(server, "take_upload", {}, { input: createReadStream(path), patienceSeconds: 30 });
  }

  private async start(name: string): Promise<void> {
    const claims = this.inputs.claims.filter((claim) => claim.name === name);
    const [machine] = Object.values(await this.control.observe(claims));
    if (machine!.isRunning) return;
    await this.scripts.announce(name, "starting the VM");
    await this.control.start(machine!);
    await this.on(name, "await_boot").catch(({ message }: Error) => {
      throw new Error(
        `${message}\nIt may hold the old data, so the recovery cannot pass it over; mend its VM, or delete it`,
      );
    });
  }

  /**
   * The plugin takes a slot of a VM for a volume, so a restored attachment could lead a pod to another claim's disk.
   * With every disk unplugged, each is attached anew. A survivor's attachments are true.
   */
  private async freeVolumes({ kind }: Origin): Promise<Variables> {
    const { hosts } = this.control;
    const [seen, all] = await Promise.all([
      kind === "survivor" ? undefined : hosts?.observeVolumes(),
      hosts?.observe(),
    ]);
    const ours = seen?.holders.filter(({ isOurs }) => isOurs) ?? [];
    await inTurn(ours, ours.length, async (holder) => {
      await this.scripts.announce(holder.name, "rebooting without its volumes");
      await hosts!.freeVolumes(holder);
    });
    const guests = all?.flatMap((host) => host.guests.flatMap(({ name }) => name ?? [])) ?? [];
    return {
      DISKS: seen?.disks ?? [],
      UNSEEN: seen?.unseen ?? [],
      KNOWN_NODES: [...this.inputs.wanted.nodes, ...guests],
    };
  }

  private on(name: string, step: string, variables: Variables = {}): Promise<string> {
    return this.scripts.onNode(name, step, variables, this.inputs.timeouts.connect);
  }
}

function desiredServer(
  { machines, agentSecret, ...shared }: DesiredServers,
  name: string,
  secrets: Secrets,
): DesiredNode {
  return {
    ...shared,
    ...machines.find(({ machine }) => machine.name === name)!,
    credentials: { role: "server", agentSecret, ...secrets },
    password: nodePassword(secrets.passwordSeed, name),
  };
}

function readRecovered(printed: string): Recovered {
  const [, recovered, nodeToken] = printed.trim().split("\n");
  return { ...(JSON.parse(recovered!) as Recovered), nodeToken };
}
