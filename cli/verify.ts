// npm run verify -- --stack <name>: checks a deployed stack against its real cluster and hypervisor.
import { parseArgs } from "node:util";
import { certificates, etcd, nodes, reachable, snapshot } from "./verify/cluster";
import { cloneJoins } from "./verify/clone";
import { readDeployed } from "./verify/deployed";
import { type Check, row, run, skip } from "./verify/verdict";

const USAGE = `Usage: npm run verify -- [--stack <name>] [--cwd <folder of Pulumi.yaml>] [--no-clone]

  --no-clone   only read; do not clone the template`;

async function main(): Promise<number> {
  const { values: flags } = parseArgs({
    options: {
      stack: { type: "string", short: "s" },
      cwd: { type: "string", short: "C" },
      "no-clone": { type: "boolean" },
      help: { type: "boolean", short: "h" },
    },
  });
  if (flags.help) {
    console.log(USAGE);
    return 0;
  }
  if (flags.cwd) process.chdir(flags.cwd);
  const deployed = await readDeployed(flags.stack);

  console.log(row("CHECK", { result: "RESULT", detail: "DETAIL" }));
  const api = await run(reachable, deployed);
  console.log(row("API", api));
  const checks: Record<string, Check> = {
    Nodes: nodes,
    etcd,
    Certificates: certificates,
    Snapshot: snapshot,
    "Clone joins": flags["no-clone"] ? () => skip("--no-clone") : cloneJoins,
  };
  const verdicts = [api];
  for (const [name, check] of Object.entries(checks)) {
    const verdict = api.result === "FAIL" ? skip("it needs the API") : await run(check, deployed);
    console.log(row(name, verdict));
    verdicts.push(verdict);
  }
  return Number(verdicts.some(({ result }) => result === "FAIL"));
}

main().then(
  (code) => (process.exitCode = code),
  ({ message, code }: NodeJS.ErrnoException) => {
    console.error(code?.startsWith("ERR_PARSE_ARGS") ? `${message}\n${USAGE}` : message);
    process.exitCode = 2;
  },
);
