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
  return { ...args, connection, shell: pulumi.unsecret(args.settings.apply((known) => shellCommand(known))) };
}

export interface Script {
  login: Login;
  /** Empty when there is nothing to do, and then no machine is dialled. */
  text: pulumi.Input<string>;
  /** once: when first made. onChange: then too, and whenever the text changes. */
  runs: "once" | "onChange";
  /** A change to any of these makes the script anew. */
  triggers?: pulumi.Input<unknown>[];
}

/** A script that Pulumi runs on a machine. The text goes by stdin, so no error or process list can quote it. */
export class RemoteScript extends remote.Command {
  constructor(name: string, { login, text, runs, triggers }: Script, opts: pulumi.CustomResourceOptions) {
    const create = pulumi.all([text, login.shell]).apply(([known, shell]) => (known ? shell : undefined)!);
    super(
      name,
      {
        create: pulumi.unsecret(create),
        connection: login.connection,
        stdin: pulumi.secret(text),
        triggers,
        logging: "stderr",
        addPreviousOutputInEnv: false,
      },
      pulumi.mergeOptions(opts, {
        additionalSecretOutputs: ["stdout"],
        // Another login is no reason to run again, and a replacement takes today's.
        ignoreChanges: ["connection", "create", ...(runs === "once" ? ["stdin"] : [])],
        // An update that failed halfway would leave the old text in state, and going back to that would run nothing.
        ...(runs === "onChange" && { replaceOnChanges: ["stdin"], deleteBeforeReplace: true }),
      }),
    );
  }

  /** What the script printed, as a secret. */
  get result(): pulumi.Output<string> {
    return pulumi.secret(this.stdout.apply((printed: string | undefined) => printed?.trim() ?? ""));
  }
}

/** Each wait in a script has its own limit and says what it waited for; this one is the backstop. */
export function shellCommand({ guest, timeouts }: Settings, seconds = 3 * timeouts.ready + timeouts.drain): string {
  return `${guest.user === "root" ? "" : "sudo -n "}timeout --kill-after 10 ${seconds} bash -s`;
}
