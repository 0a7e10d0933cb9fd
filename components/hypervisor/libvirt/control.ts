import { execFile } from "node:child_process";
import { bashProgram } from "../../shell/script";
import { assignments, type Variables } from "../../shell/variables";
import { birthNote, readBirthNote } from "../birth-note";
import type { Control, MachineClaim, ObservedMachine, Shape } from "../control";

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
    const program = bashProgram(["hypervisor/libvirt/virsh", "hypervisor/libvirt/domain"], lastLine);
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

  return {
    async observe(claims) {
      const printed = await run("print_domains", { SOUGHT: claims.map(({ name }) => name) });
      const domains = printed.split("\0");
      const found = claims.flatMap((claim, index) => (domains[index] ? readDomain(claim, domains[index]) : []));
      return Object.fromEntries(found.map((machine) => [machine.key, machine]));
    },
    start: (machine) => act("start", machine),
    async markSetUp(machine) {
      if (machine.isBlank)
        await act("set_title", machine, undefined, { TITLE: birthNote({ ...machine, isBlank: false }) });
    },
    applyDetails: (machine, shape) => act("redefine", machine, shape),
    reboot: (machine, shape) => act("reboot_domain", machine, shape),
    remove: (machine) => act("domain_delete", machine),
    removeRemains: () => run("remove_remains", {}),
  };
}

/** The domain's XML, and then a line for each disk. Text in the XML has its brackets escaped, so it matches nothing here. */
function readDomain(claim: MachineClaim, printed: string): ObservedMachine {
  const found = (pattern: RegExp): string => pattern.exec(printed)?.[1] ?? "";
  const disks = [...printed.matchAll(/^<capacity (disk\d+) (\d+)$/gm)];
  return {
    ...claim,
    isRunning: /<domain [^>]* id='\d/.test(printed),
    ...readBirthNote(found(/<title>(.*)<\/title>/)),
    formerIdentity: found(/<uuid>(.*)<\/uuid>/),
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
