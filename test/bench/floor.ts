// The floor: the same guests and scripts with no Pulumi, no SSH and no waiting for Proxmox.
import { generatePrivateKey } from "sshpk";
import { firstBootConfig } from "../../cloudinit/cloud-config";
import { distributionOf } from "../../components/distribution";
import { ANY_BIRTH, type Credentials } from "../../components/distribution/contract";
import { nodeLibraries } from "../../components/guest/libraries";
import {
  bootstrapScript,
  type DesiredNode,
  memberVariables,
  preparationVariables,
} from "../../components/guest/scripts";
import { checkSettings } from "../../components/resources/read-settings";
import { fixedNodes, planMachines, type PlannedMachine } from "../../components/settings/plan";
import type { ClusterArgs } from "../../components/settings/args";
import { stepScript } from "../../components/shell/step";
import { type Lab, versions } from "../lab";
import { inGuest } from "../lab/inspect";
import { londonA } from "../unit/stack-file";

const HOST = "/nodes/london-a";

/** As from a node's birth snippet, so that no guest spends time on making host keys. */
export function firstBootSnippet(): string {
  const key = generatePrivateKey("ed25519");
  const hostKey = { privateKey: key.toString("openssh"), publicKey: key.toPublic().toString("ssh") };
  return firstBootConfig({ hostKey, needsAgent: false }, {});
}

/** Makes the VMs, and returns the part that is timed: from their start to the last node Ready. */
export async function floor(lab: Lab, workers: ClusterArgs["workers"]): Promise<() => Promise<unknown>> {
  const kubernetes = { version: versions.current, mirror: `${lab.mirror.url}/k3s` };
  const { settings } = checkSettings(londonA({ kubernetes, workers }), "london-a");
  const [server, ...agents] = fixedNodes(planMachines(settings));
  const keys = [generatePrivateKey("ed25519").toPublic().toString("ssh")];
  const devices = { macs: [], disks: [] };
  await makeVms(lab, [server, ...agents], settings.guest.user);

  const run = ({ vmId }: PlannedMachine, script: string): Promise<string> => inGuest(lab.proxmox.vm(vmId), script);
  const wanted = (machine: PlannedMachine, credentials: Credentials): DesiredNode => {
    return { settings, machine, credentials, keys, devices, password: machine.name, birth: ANY_BIRTH };
  };
  const prepare = async (machine: PlannedMachine): Promise<void> => {
    await lab.proxmox.start(machine.vmId);
    await run(
      machine,
      stepScript(
        "prepare",
        nodeLibraries(distributionOf(settings), "worker"),
        settings,
        preparationVariables({ settings, machine, keys, devices, birth: ANY_BIRTH }),
      ),
    );
  };
  // With none of the checks that the product repeats before it.
  const joinScript = (node: DesiredNode): string =>
    stepScript("join", nodeLibraries(distributionOf(settings), node.credentials.role), settings, memberVariables(node));

  return () => {
    const first = wanted(server, { role: "server", serverSecret: "for-servers", agentSecret: "for-agents" });
    const token = prepare(server).then(() => run(server, bootstrapScript(first, true)));
    const joins = agents.map(async (agent) => {
      const [nodeToken] = await Promise.all([token, prepare(agent)]);
      const endpoint = `https://${server.address}:6443`;
      await run(agent, joinScript(wanted(agent, { role: "worker", endpoint, nodeToken: nodeToken.trim() })));
    });
    return Promise.all([token.then(() => run(server, joinScript(first))), ...joins]);
  };
}

async function makeVms({ proxmox, mirror }: Lab, machines: PlannedMachine[], user: string): Promise<void> {
  await proxmox.pvesh("PUT", "/storage/local", { content: "import,snippets" });
  const image = { content: "import", filename: "debian.qcow2", url: mirror.imageUrl };
  await proxmox.pvesh("POST", `${HOST}/storage/local/download-url`, image);

  for (const { name, vmId, address } of machines) {
    await proxmox.pvesh("POST", `${HOST}/qemu`, {
      vmid: vmId,
      name,
      scsi0: "local-lvm:0,import-from=local:import/debian.qcow2",
      ide2: "local-lvm:cloudinit",
      net0: "virtio,bridge=vmbr0",
      ipconfig0: `ip=${address}/24,gw=192.168.100.1`,
      ciuser: user,
      ciupgrade: 0,
    });
  }
}
