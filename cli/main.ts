#!/usr/bin/env node
// The `kubestead` command.
import { readFileSync } from "node:fs";
import { Command, CommanderError, InvalidArgumentError, Option } from "commander";
import { backUpNow, drill, listBackups, restore } from "./backup";
import { printCa } from "./ca";
import { init } from "./init";
import { ANSWERS, refuseTokenIn } from "./init/flags";
import { kubeconfig } from "./kubeconfig";
import { logs } from "./logs";
import { downloadSnapshot, listSnapshots, saveSnapshot } from "./snapshot";
import { ssh } from "./ssh";
import { status } from "./status";
import { UsageError } from "./usage-error";
import { verify } from "./verify";

const { version } = JSON.parse(readFileSync(require.resolve("kubestead/package.json"), "utf8")) as { version: string };

const EXIT_CODES = `
Exit codes:
  0  all is well
  1  a check or a step failed, or a node is unwell or out of reach
  2  a wrong flag or name, or a stack that cannot be read
ssh ends with the code of the command that it ran.`;

const ABOUT_INIT = `
What the file already says stays as it is.
A secret is never a flag. It is asked for, or read from its variable, and saved as a secret of the stack:
  PROXMOX_VE_API_TOKEN, PROXMOX_VE_SSH_PASSWORD, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, CLOUDFLARE_API_TOKEN`;

/** A subcommand takes its flags, the global ones included, and then its arguments. It gives the exit code. */
function action(subcommand: (flags: never, ...args: never[]) => Promise<number>): (this: Command) => Promise<void> {
  return async function () {
    const flags = this.optsWithGlobals<{ cwd?: string }>();
    if (flags.cwd) process.chdir(flags.cwd);
    process.exitCode = await subcommand(flags as never, ...(this.processedArgs as never[]));
  };
}

function lineCount(text: string): number {
  if (!/^[1-9]\d{0,4}$/.test(text)) throw new InvalidArgumentError("Give a whole number from 1 to 99999.");
  return Number(text);
}

const program = new Command("kubestead")
  .description("Sets up, checks and inspects a stack. Changes to a cluster are made by `pulumi up`.")
  .version(version)
  .option("-s, --stack <name>", "the stack; default: the selected one, and for init `home`")
  .option("-C, --cwd <folder>", "the folder of Pulumi.yaml")
  .option("--cluster <name>", "the cluster's name, where a stack has several")
  .configureHelp({ showGlobalOptions: true })
  .addHelpText("after", EXIT_CODES)
  .exitOverride();

const initCommand = program
  .command("init")
  .description("ask Proxmox what it has, and make a stack; in an empty folder, the project too")
  .addHelpText("after", ABOUT_INIT)
  .action(action(init));
for (const [flag, text] of Object.entries(ANSWERS)) initCommand.option(`--${flag} <value>`, text);
initCommand.option("--yes", "ask nothing and take the defaults, as happens without a terminal");

program
  .command("verify")
  .description("check the cluster, its backups and certificates, and that a clone joins")
  .option("--no-clone", "only read; do not clone the template")
  .option("--json", "print the results as JSON")
  .addOption(new Option("--report [file]", "also write a file for a bug report").preset("kubestead-report.json"))
  .action(action(verify));

program
  .command("status")
  .description("show each node, etcd, the last snapshot and the certificates")
  .option("--json", "print it as JSON")
  .action(action(status));

program
  .command("kubeconfig")
  .description("write the administrator's kubeconfig, or merge it into your own")
  .option("-o, --output <file>", "the file, or - for stdout; default: <name>.kubeconfig")
  .option("--merge", "merge into --output, or else into $KUBECONFIG's first file or ~/.kube/config")
  .option("--context <name>", "the name of its context, cluster and user; default: the cluster's")
  .option("--oidc", "the one that holds no secret, and logs in through kubernetes.oidc")
  .action(action(kubeconfig));

program.command("ca").description("print the CA of `https`, for your devices to trust").action(action(printCa));

program
  .command("ssh")
  .description("log in to a node, or run a command there")
  .argument("<node>", "its name")
  .argument("[command...]", "after --")
  .action(action(ssh));

program
  .command("logs")
  .description("show a node's step logs, and the journal of its service")
  .argument("<node>", "its name")
  .option("-n, --lines <count>", "of each", lineCount, 50)
  .action(action(logs));

const snapshot = program.command("snapshot").description("save, list or download snapshots of etcd");
snapshot.command("save").description("take one now").option("--json", "print it as JSON").action(action(saveSnapshot));
snapshot
  .command("list")
  .description("list those of every server, and of the bucket")
  .option("--json", "print them as JSON")
  .action(action(listSnapshots));
snapshot
  .command("download")
  .description("copy one from a server, as a file for controlPlane.restore")
  .argument("[name]", "default: the newest")
  .option("-o, --output <file>", "default: its name, in this folder")
  .action(action(downloadSnapshot));

const AT = ["--at <time>", "a backup's id, or a time in UTC: then the last before it; default: the newest"] as const;

const backup = program.command("backup").description("make, list or try out backups of the claims and of etcd");
backup.command("now").description("make one, and wait for it").action(action(backUpNow));
backup
  .command("list")
  .description("list those in the bucket; it needs no cluster")
  .option("--json", "print them as JSON")
  .action(action(listBackups));
backup
  .command("drill")
  .description("restore into a scratch claim, read the data, and delete that claim")
  .argument("[claim]", "<namespace>/<claim>, or a namespace; default: all")
  .option(...AT)
  .action(action(drill));

program
  .command("restore")
  .description("put a claim's data back, and make the claim again if it has been deleted")
  .argument("<claim>", "<namespace>/<claim>, or a namespace for all of its claims")
  .option(...AT)
  .option("--into <claim>", "another claim in that namespace, which is made if need be")
  .option("--yes", "do not ask")
  .action(action(restore));

async function main(args: string[]): Promise<void> {
  if (args.includes("init") && !args.includes("ssh")) refuseTokenIn(args);
  await program.parseAsync(args, { from: "user" });
}

const args = process.argv.slice(2);
main(args).catch((error: Error) => {
  // Commander has printed its own.
  if (!(error instanceof CommanderError)) console.error(`kubestead: ${error.message}`);
  const isWrongUse = error instanceof CommanderError || error instanceof UsageError;
  // Scripts that call `npm run init` have always had 1 for any failure.
  process.exitCode =
    error instanceof CommanderError && error.exitCode === 0 ? 0 : isWrongUse && args[0] !== "init" ? 2 : 1;
});
