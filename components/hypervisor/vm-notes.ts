// A machine carries a few words where its hypervisor shows them. The next run can read them when no node answers, and
// when its state is older than the machine.

const BLANK = ", not set up yet";

type Remark = "home" | "host key" | "sets" | "built" | "reimages" | "contact" | "rebuild";

/** What a machine is made from. */
export interface Build {
  image: string;
  /** The numbers of `maintenance.rebuild`, by the keys that count for it. */
  numbers: Record<string, number>;
}

/** Where a machine's sshd answers, and its public key. */
export interface Contact {
  address: string;
  hostKey: string;
}

/** A rebuild that has begun. The rest of the notes describe the old system until it ends, so it can be taken back. */
export interface Rebuild {
  build: Build;
  /** By its owner, and not by us. */
  wasCordoned: boolean;
  /** Set once the new system has answered. Only after that does the old one leave the cluster. */
  contact?: Contact;
  /** Proxmox: each option that the swap of the disks changes, as it was. `null` for one that was unset. */
  before?: Record<string, string | null>;
}

export interface VmNotes {
  /** What it was told at its making. */
  identity?: string;
  /** True until its first set-up has succeeded. So far it holds nothing, and may be made anew. */
  isUnprovisioned: boolean;
  build?: Build;
  /** The public key of its sshd. */
  hostKey?: string;
  /** How often it has been rebuilt. */
  reimages?: number;
  /** Set where a rebuild has led to another address or host key than Pulumi's state has. */
  contact?: Contact;
  rebuild?: Rebuild;
}

export function vmNotes({ identity, isUnprovisioned, build, hostKey }: VmNotes): string {
  return withHostKey(withBuild(`machine ${identity}${isUnprovisioned ? BLANK : ""}`, build), hostKey);
}

function withBuild(line: string, build?: Build): string {
  const numbers = Object.entries(build?.numbers ?? {}).flatMap(([key, number]) => (number ? `${key}=${number}` : []));
  return withRemark(line, "built", build && [encodeURIComponent(build.image), ...numbers].join(" "));
}

/** With none, the rebuild is taken back. */
export function withRebuild(line: string, rebuild?: Rebuild): string {
  return withRemark(line, "rebuild", rebuild && Buffer.from(JSON.stringify(rebuild)).toString("base64url"));
}

/** The notes of the new system. `known` is how the program logs in to the old one. */
export function afterRebuild(line: string, known: Contact): string {
  const { rebuild, reimages = 0, contact: noted } = readVmNotes(line);
  if (!rebuild) return line;
  const { address, hostKey } = rebuild.contact!;
  const isKnown = !noted && address === known.address && hostKey === bareKey(known.hostKey);
  const built = withHostKey(withBuild(withRebuild(line), rebuild.build), hostKey);
  const counted = withRemark(withRemark(built, "home"), "reimages", String(reimages + 1));
  return withRemark(counted, "contact", isKnown ? undefined : `${address} ${hostKey}`);
}

/** Without its comment. */
export function bareKey(key: string): string {
  return key.trim().split(" ", 2).join(" ");
}

export function withHostKey(line: string, hostKey?: string): string {
  return withRemark(line, "host key", hostKey && bareKey(hostKey));
}

export function readVmNotes(line: string): VmNotes {
  const [image, ...numbers] = remarkIn(line, "built")?.split(" ") ?? [];
  const entries = numbers.map((pair) => pair.split("=")).map(([key, number]) => [key!, Number(number)] as const);
  const [address, ...key] = remarkIn(line, "contact")?.split(" ") ?? [];
  const rebuild = remarkIn(line, "rebuild");
  return {
    identity: /\bmachine ([\w:-]+)/.exec(line)?.[1],
    isUnprovisioned: line.endsWith(BLANK),
    build: image ? { image: decodeURIComponent(image), numbers: Object.fromEntries(entries) } : undefined,
    hostKey: remarkIn(line, "host key"),
    reimages: Number(remarkIn(line, "reimages") ?? 0),
    contact: address ? { address, hostKey: key.join(" ") } : undefined,
    rebuild: rebuild ? (JSON.parse(Buffer.from(rebuild, "base64url").toString()) as Rebuild) : undefined,
  };
}

export function afterSetUp(line: string): string {
  return line.replace(BLANK, "");
}

export function remarkIn(line: string, remark: Remark): string | undefined {
  return new RegExp(`, ${remark} ([^,]+)`).exec(line)?.[1];
}

/** With no value, the remark is taken out. */
export function withRemark(line: string, remark: Remark, value?: string): string {
  const others = afterSetUp(line).replace(new RegExp(`, ${remark} [^,]+`), "");
  return `${others}${value ? `, ${remark} ${value}` : ""}${line.endsWith(BLANK) ? BLANK : ""}`;
}
