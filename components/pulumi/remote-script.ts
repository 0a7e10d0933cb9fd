import { remote, type types } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import type { Settings } from "../settings/schema";

export interface LoginArgs {
  address: pulumi.Input<string>;
  privateKey: pulumi.Input<string>;
  /** Absent only for the one script that learns it. */
  hostKey?: pulumi.Input<string>;
  /** For the user, the time limits and the bastion. */
  settings: pulumi.Output<Settings>;
}

/** How to reach one machine, worked out once for all of its scripts. */
export interface Login extends LoginArgs {
  connection: pulumi.Output<types.input.remote.ConnectionArgs>;
  shell: pulumi.Output<string>;
}

export function loginTo(args: LoginArgs): Login {
  const connection = pulumi
    .all([args.settings, args.address, args.privateKey, args.hostKey])
    .apply(([{ guest, timeouts, bastion }, host, privateKey, hostKey]) => {
      // The plugin counts attempts, not time: its first ten pauses take about 11 s, and each later one 5 s.
      const patience = { dialErrorLimit: 8 + Math.ceil(timeouts.connect / 5), perDialTimeout: 5 };
      const proxy = bastion && { ...bastion, ...patience };
      return { host, user: guest.user, privateKey, hostKey, proxy, ...patience };
    });
  return { ...args, connection, shell: pulumi.unsecret(args.settings.apply(shellCommand)) };
}

export interface Script {
  login: Login;
  text: pulumi.Input<string>;
  /**
   * always: when first made, and whenever the text changes. once: when first made.
   * onChange: whenever the text changes. onDelete: when it leaves the program, from old state.
   */
  runs: "always" | "once" | "onChange" | "onDelete" | "never";
  /** With `onChange`, run it when first made as well. */
  runsAtFirst?: pulumi.Input<boolean>;
  /** A change to any of these makes the script anew. */
  triggers?: pulumi.Input<unknown>[];
}

/** The one way to run a script on a machine. The text goes by stdin, so no error or process list can quote it. */
export class RemoteScript extends remote.Command {
  constructor(name: string, script: Script, opts: pulumi.CustomResourceOptions) {
    const { login, runs, triggers } = script;
    const { connection, shell } = login;
    const onlyIf = (condition: pulumi.Input<boolean>): pulumi.Output<string> =>
      pulumi.all([condition, shell]).apply(([holds, command]) => (holds ? command : undefined)!);
    const commands = {
      always: () => ({ create: shell }),
      once: () => ({ create: shell }),
      onChange: () => ({ create: pulumi.unsecret(onlyIf(script.runsAtFirst ?? false)), update: shell }),
      onDelete: () => ({ delete: shell }),
      never: () => ({}),
    };
    super(
      name,
      {
        ...commands[runs](),
        connection,
        stdin: pulumi.secret(script.text),
        triggers,
        logging: "stderr",
        addPreviousOutputInEnv: false,
      },
      pulumi.mergeOptions(opts, {
        additionalSecretOutputs: ["stdout"],
        ignoreChanges: runs === "once" ? ["connection", "create", "stdin"] : [],
      }),
    );
  }

  /** What the script printed, as a secret. */
  get result(): pulumi.Output<string> {
    return pulumi.secret(this.stdout.apply((printed: string | undefined) => printed?.trim() ?? ""));
  }
}

export function copyFile(
  name: string,
  copy: { login: Login; from: string; to: string; triggers: pulumi.Input<unknown>[] },
  opts: pulumi.CustomResourceOptions,
): pulumi.Resource {
  const source = new pulumi.asset.FileAsset(copy.from);
  const args = { connection: copy.login.connection, source, remotePath: copy.to, triggers: copy.triggers };
  return new remote.CopyToRemote(name, args, opts);
}

/** Each wait in a script has its own limit and says what it waited for; this one is the backstop. */
function shellCommand({ guest, timeouts }: Settings): string {
  const seconds = 3 * timeouts.ready + timeouts.drain;
  return `${guest.user === "root" ? "" : "sudo -n "}timeout --kill-after 10 ${seconds} bash -s`;
}
