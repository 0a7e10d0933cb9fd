import { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import type { LibvirtSettings } from "../../settings/libvirt";
import { bashScript } from "../../shell/script";
import { assignments, type Variables } from "../../shell/variables";
import { type LibvirtAccess, volumePrefix } from "./control";

/** Each step is a pair of functions, `<step>_create` and `<step>_delete`, in one .sh file of this folder. */
const FILES = {
  host: "host",
  image: "image",
  domain: "domain",
  lease: "lease",
  reservation: "lease",
  template: "template",
};

/** Each wait in a script has its own limit; this one is the backstop. */
const SHELL = "timeout --kill-after 60 2h bash -s";

export interface Connection {
  libvirt: LibvirtSettings;
  clusterId: pulumi.Output<string>;
}

export interface VirshStep {
  step: keyof typeof FILES;
  /** What its messages are about. */
  subject: string;
  variables: pulumi.Input<Record<keyof Variables, pulumi.Input<Variables[keyof Variables]>>>;
  /** Whether a later change of the variables is ignored. Otherwise it runs the step again. */
  once?: boolean;
  /** Whether the step has a delete. That runs from old state. */
  deletes?: boolean;
  /** A change to any of these makes the step anew. */
  triggers?: pulumi.Input<unknown>[];
}

/** A step that makes something in libvirt. The script goes by stdin, so no error or process list can quote it. */
export class Virsh extends local.Command {
  constructor(name: string, connection: Connection, args: VirshStep, opts: pulumi.CustomResourceOptions) {
    const { libvirt, clusterId } = connection;
    const { step, subject, once, deletes, triggers } = args;
    const common = {
      URI: unattended(libvirt.uri),
      SUBJECT: subject,
      POOL: libvirt.pool,
      MARK: clusterId.apply(volumePrefix),
    };
    const lastLine = `if [[ $1 == delete ]]; then run_virsh_step ${step}_delete; else run_virsh_step ${step}_create; fi`;
    const script = pulumi
      .all([common, args.variables])
      .apply(([ours, its]) =>
        bashScript(["hypervisor/libvirt/virsh", `hypervisor/libvirt/${FILES[step]}`], { ...ours, ...its }, lastLine),
      );
    super(
      name,
      {
        create: `${SHELL} create`,
        delete: deletes ? `${SHELL} delete` : undefined,
        stdin: pulumi.secret(script),
        triggers,
        logging: "stderr",
        addPreviousOutputInEnv: false,
      },
      // Made first, a successor would find its forerunner's work, and then lose it to the delete.
      pulumi.mergeOptions(opts, { deleteBeforeReplace: true, ignoreChanges: once ? ["create", "stdin"] : [] }),
    );
  }

  /** What the script printed, which is never a secret. */
  get result(): pulumi.Output<string> {
    return pulumi.unsecret(this.stdout.apply((printed: string | undefined) => printed?.trim() ?? ""));
  }
}

export function libvirtAccess({ uri, pool, shutdownTimeout }: LibvirtSettings): LibvirtAccess {
  return { variables: assignments({ URI: unattended(uri), POOL: pool, SHUTDOWN_TIMEOUT: shutdownTimeout }) };
}

/** Makes SSH fail where it would ask a question that nobody can answer. */
function unattended(uri: string): string {
  return uri.startsWith("qemu+ssh:") ? `${uri}${uri.includes("?") ? "&" : "?"}no_tty=1` : uri;
}
