import { execFile } from "node:child_process";
import { bashProgram } from "../../shell/script";
import { assignments, type Variables } from "../../shell/variables";
import type { Control, MachineClaim, ObservedMachine, Shape } from "../control";
import { afterSetUp, readVmNotes, withRebuild } from "../vm-notes";

export interface LibvirtAccess {
  /** Those that name the host, as lines of bash. */
  variables: string;
}

/** Of our element in a domain's metadata. */
export const NAMESPACE = "urn:kubestead";

/** A volume can carry no metadata, so the name of each of ours begins with this. */
export function volumePrefix(clusterId: string): string {
  return `kubestead-${clusterId}.`;
}

export function libvirtControl(access: LibvirtAccess, clusterId: string): Control {
  function run(step: string, variables: Variables, shape?: Shape): Promise<string> {
    const common = { SUBJECT: "libvirt", MARK: volumePrefix(clusterId), CLUSTER_ID: clusterId, NAMESPACE };
    const lastLine = `run_virsh_step ${step}\n`;
    const program = bashProgram(
      ["hypervisor/libvirt/virsh", "hypervisor/libvirt/domain", "hypervisor/libvirt/reimage"],
      lastLine,
    );
    const script = `${program}${access.variables}${assignments({ ...common, ...variables })}${shape?.variables ?? ""}${lastLine}`;
    return new Promise((resolve, reject) => {
      const shell = execFile("timeout", ["2h", "bash", "-s"], { maxBuffer: 2 ** 28 }, (error, printed, report) =>
        error ? reject(new Error(report.trim())) : resolve(printed),
      );
      shell.stdin!.end(script);
    });
  }

  async function act(step: string, { name }: MachineClaim, shape?: Shape, variables?: Variables): Promise<void> {
    const volumes = `${volumePrefix(clusterId)}${name}.`;
    await run(step, { SUBJECT: name, DOMAIN: name, VOLUMES: volumes, ...variables }, shape);
  }

  const print = async (claims: MachineClaim[]): Promise<string[]> =>
    (await run("print_domains", { SOUGHT: claims.map(({ name }) => name) })).split("\0");

  async function editedTitle(machine: MachineClaim, edit: (line: string) => string): Promise<Variables> {
    const [domain] = await print([machine]);
    if (!domain) throw new Error(`${machine.name}: its domain is gone`);
    return { TITLE: edit(titleIn(domain)) };
  }

  const editNotes: Control["editNotes"] = async (machine, edit) =>
    act("set_title", machine, undefined, await editedTitle(machine, edit));

  return {
    async observe(claims) {
      const domains = await print(claims);
      const found = claims.flatMap((claim, index) => (domains[index] ? readDomain(claim, domains[index]) : []));
      return Object.fromEntries(found.map((machine) => [machine.key, machine]));
    },
    start: (machine) => act("start", machine),
    async markSetUp(machine) {
      if (machine.isUnprovisioned) await editNotes(machine, afterSetUp);
    },
    editNotes,
    applyDetails: (machine, shape) => act("redefine", machine, shape),
    reboot: (machine, shape) => act("reboot_domain", machine, shape),
    async reimage(machine, shape, system, rebuild) {
      const title = await editedTitle(machine, (line) => withRebuild(line, rebuild));
      await act("reimage", machine, { ...shape, variables: `${shape.variables}${system.libvirt}` }, title);
    },
    async restoreDisks(machine) {
      if (machine.rebuild) await act("restore_disks", machine, undefined, await editedTitle(machine, withRebuild));
    },
    freeOldDisks: (machine) => act("free_old_disks", machine),
    shutDown: (machine) => act("stop", machine),
    remove: (machine) => act("domain_delete", machine),
    removeRemains: () => run("remove_remains", {}),
  };
}

function titleIn(domain: string): string {
  return /<title>(.*)<\/title>/.exec(domain)?.[1]?.replaceAll("&apos;", "'") ?? "";
}

/** The domain's XML, and then a line for each disk. Text in the XML has its brackets escaped, so it matches nothing here. */
function readDomain(claim: MachineClaim, printed: string): ObservedMachine {
  const found = (pattern: RegExp): string => pattern.exec(printed)?.[1] ?? "";
  const disks = [...printed.matchAll(/^<capacity (disk\d+) (\d+)$/gm)];
  return {
    ...claim,
    isRunning: /<domain [^>]* id='\d/.test(printed),
    ...readVmNotes(titleIn(printed)),
    hardwareId: found(/<uuid>(.*)<\/uuid>/),
    hardware: {
      cores: Number(found(/<topology [^>]*cores='(\d+)/)),
      sockets: Number(found(/<topology [^>]*sockets='(\d+)/)),
      memory: Number(found(/<memory unit='KiB'>(\d+)/)) / 1024,
      digest: found(/<kubestead:machine [^>]*hardware="(\w+)/),
    },
    bootSlot: "disk0",
    disks: Object.fromEntries(disks.map(([, slot, bytes]) => [slot!, Number(bytes) / 2 ** 30])),
  };
}
