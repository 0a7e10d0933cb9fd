import { type Field, line, refuse, type Scalar } from "./fields";

const MIB_PER_UNIT = { k: 1 / 1024, m: 1, g: 1024, t: 1024 * 1024 };
type Unit = keyof typeof MIB_PER_UNIT;

/** G, GB and Gi all mean GiB, as they do in Proxmox. */
function mebibytes(text: string, bareUnit: Unit, example: string): number {
  const match = /^(\d+(?:\.\d+)?|\.\d+)\s*(?:([kmgt])i?b?)?$/.exec(text.toLowerCase());
  if (!match) refuse(`give a size such as ${example}`);
  return Number(match[1]) * MIB_PER_UNIT[(match[2] as Unit | undefined) ?? bareUnit];
}

export const memoryMib: Field<number, Scalar> = line((text) => {
  const size = Math.round(mebibytes(text, "m", "4096 or 4G"));
  if (size < 512) {
    const meant =
      /^[\d.]+$/.test(text) && size > 0 ? `a bare number is MiB; did you mean ${text}G?` : "give 512M or more";
    refuse(`${size} MiB cannot run a node: ${meant}`);
  }
  return size > 4 * MIB_PER_UNIT.t ? refuse("the limit is 4T; a bare number is MiB") : size;
});

export const diskGib: Field<number, Scalar> = line((text) => {
  const size = mebibytes(text, "g", "32 or 32G") / 1024;
  if (/^\d+$/.test(text) && size >= 8192) refuse(`a bare number is GiB; write ${text}M or ${text}G`);
  if (!Number.isInteger(size) || size < 1) refuse(`disks come in whole GiB, such as ${Math.ceil(size) || 32}G`);
  return size > 65536 ? refuse("the limit is 64T") : size;
});

const SECONDS_PER_UNIT = { d: 86400, h: 3600, m: 60, s: 1 };
const DURATION_PART =
  /(\d+(?:\.\d+)?)\s*(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])\s*/g;

export const seconds: Field<number, Scalar> = line((text) => {
  const spelled = /^\d+$/.test(text) ? `${text}s` : text.toLowerCase();
  if (spelled.replace(DURATION_PART, "") !== "") refuse("give a time such as 90s, 30m or 1h30m");
  let total = 0;
  for (const [, amount, unit = ""] of spelled.matchAll(DURATION_PART)) {
    total += Number(amount) * SECONDS_PER_UNIT[unit[0] as keyof typeof SECONDS_PER_UNIT];
  }
  return total >= 10 && total <= 86400 ? Math.round(total) : refuse("give from 10s to 24h; a bare number is seconds");
});
