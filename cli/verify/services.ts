// The checks of what runs in the cluster.
import { knowsReleases } from "../../components/compat/command";
import { addonInWords } from "../../components/plan/addons";
import { ailmentsOf } from "../../components/plan/releases";
import { type VolumeStatus, volumesOf } from "../volumes";
import type { Deployed } from "./deployed";
import { fail, NEEDS_A_RUN, ok, skip, type Verdict, warn } from "./verdict";

const NO_SERVER = "no server answers over SSH";

export async function charts({ rollout, observe }: Deployed): Promise<Verdict> {
  if (!observe || !knowsReleases(rollout!.outcome)) return NEEDS_A_RUN;
  const { wanted, seen } = (await observe()).situation;
  if (!seen.cluster) return fail(NO_SERVER);
  const ailments = ailmentsOf(wanted, seen.cluster).map(({ addon, why }) => `${addonInWords(addon)}: ${why}`);
  if (ailments.length > 0) return fail(`${ailments.join("; ")}; run \`pulumi up\``);
  const missing = wanted.addons.filter((addon) => !seen.cluster!.addons.includes(addon));
  if (missing.length > 0) return fail(`not installed: ${missing.map(addonInWords).join(", ")}; run \`pulumi up\``);
  const count = wanted.services.releases.length;
  return count > 0 ? ok(`${count} deployed and available`) : skip("there are none");
}

export async function volumes({ access, observe }: Deployed): Promise<Verdict> {
  if (!observe) return NEEDS_A_RUN;
  const { seen } = (await observe()).situation;
  return seen.cluster ? judgeVolumes(await volumesOf(seen, access)) : fail(NO_SERVER);
}

function judgeVolumes(all: VolumeStatus[]): Verdict {
  const finding = (words: string, applies: (volume: VolumeStatus) => boolean): string[] => {
    const names = all.filter(applies).map(({ claim, name }) => claim ?? name);
    return names.length > 0 ? [`${words}: ${names.join(", ")}`] : [];
  };
  const [missing] = finding("Proxmox has no disk for", ({ diskExists }) => diskExists === false);
  if (missing) return fail(missing);
  const doubts = [
    ...finding("the storage does not answer for", ({ diskExists }) => diskExists === null),
    ...finding("released, see `kubestead status`", ({ released }) => released),
  ];
  if (doubts.length > 0) return warn(doubts.join("; "));
  return all.length > 0 ? ok(`Proxmox has all ${all.length} disks`) : skip("there are none on Proxmox");
}
