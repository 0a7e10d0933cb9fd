// `npm run demo`: one real `pulumi up` of the london-a stack, two clones of its template, three Ready nodes.
import { existsSync, writeFileSync } from "node:fs";
import { delimiter, dirname } from "node:path";
import { parseArgs } from "node:util";
import { quote } from "shlex";
import { kubectlPath, startLab } from "./lab";
import { cachePath, labPath } from "./paths";
import type { Stack } from "./stack";

interface Outputs {
  kubeconfig: string;
  sshPrivateKey: string;
  nodes: { name: string; address: string }[];
  workerTemplate: { name: string; id: number };
}

const clones = ["worker-1", "worker-2"];
const user = "demo";

function step(text: string): void {
  console.log(`\n[${process.uptime().toFixed(0).padStart(3)} s] ${text}`);
}

async function main(): Promise<void> {
  const { keep } = parseArgs({ options: { keep: { type: "boolean" } } }).values;
  console.log(
    "Doubles: Proxmox VE, the k3s binary, and Pulumi's Node language host and command, random and tls plugins.",
  );
  console.log("Real: this program, Pulumi's engine, Debian 12 (in containers) and Kubernetes.");
  console.log(`The Proxmox provider is ${existsSync(cachePath("pulumi/engine/refused")) ? "a double" : "real"}.`);

  step("Starting an empty Proxmox host, london-a");
  const lab = await startLab();
  const stack = await lab.stack({ settings: { "guest.user": user } });

  step("pulumi up");
  const { code } = await stack.up("--skip-preview").stream();
  if (code !== 0) throw new Error("pulumi up failed");
  const outputs = await stack.outputs<Outputs>();

  step(`Cloning the template ${outputs.workerTemplate.name} twice; each clone joins by itself`);
  for (const name of clones) await lab.proxmox.cloneByHand(outputs.workerTemplate.id, name);
  for (const name of clones) {
    await lab.waitUntilReady(outputs.kubeconfig, name);
    console.log(`${name} is Ready`);
  }

  step("kubectl get nodes");
  const nodes = await lab.kubectl(outputs.kubeconfig, "get", "nodes");
  if (nodes.code !== 0) throw new Error(nodes.stderr);
  process.stdout.write(nodes.stdout);

  // The lab's servers keep this process alive.
  if (keep) return explain(writeEntrance(stack, outputs), outputs);
  step("Cleaning up");
  await lab.stop();
}

/** Writes a script that runs a command, or a shell, in the lab's namespaces with the stack's environment. */
function writeEntrance(stack: Stack, { kubeconfig, sshPrivateKey }: Outputs): string {
  writeFileSync(labPath("kubeconfig"), kubeconfig, { mode: 0o600 });
  writeFileSync(labPath("key"), sshPrivateKey, { mode: 0o600 });
  const env = {
    ...stack.env,
    KUBECONFIG: labPath("kubeconfig"),
    PATH: [dirname(kubectlPath()), stack.env.PATH].join(delimiter),
  };
  const assignments = Object.entries(env).map(([name, value]) => quote(`${name}=${value}`));
  const script = `#!/bin/bash
lab=$(pgrep --parent ${process.env.KUBESTEAD_PID})
exec nsenter --target "$lab" --net --mount --pid="/proc/$lab/ns/pid_for_children" \\
  env --ignore-environment --chdir=${quote(stack.directory)} TERM="$TERM" ${assignments.join(" ")} "\${@:-bash}"
`;
  writeFileSync(labPath("enter"), script, { mode: 0o700 });
  return labPath("enter");
}

function explain(enter: string, { nodes }: Outputs): void {
  step("The lab is running. From another terminal, as root:");
  console.log(`
  ${enter} kubectl get pods --all-namespaces
  ${enter} ssh -i ${labPath("key")} -o UserKnownHostsFile=${labPath("known_hosts")} ${user}@${nodes[0]?.address}
  ${enter} pulumi preview
  ${enter}    # a shell with all three

To stop it and remove everything: Ctrl-C here, or kill ${process.env.KUBESTEAD_PID}`);
}

main().catch((error: Error) => {
  console.error(`demo: ${error.message}`);
  process.exit(1); // run.sh removes whatever is still running.
});
