import { originOf } from "../../../settings/group-settings";
import type { Problem } from "../../../settings/problems";
import { findLayouts, type Layout, layoutOn } from "../providers/source-template";
import type { Survey, SurveyedMachine } from "./survey";

interface Clone {
  machine: SurveyedMachine;
  template: string;
  layout: Layout | Error;
}

/** The machines that this run clones, each with its template. */
export async function clonesOf({ settings, access, toCreate }: Survey): Promise<Clone[]> {
  const found = new Map<string, Layout[] | Error>();
  const clones: Clone[] = [];
  for (const machine of toCreate) {
    const { template } = machine.settings.image ?? settings.image;
    if (!template) continue;
    const layouts = found.get(template) ?? (await findLayouts(access, template).catch((error: Error) => error));
    found.set(template, layouts);
    clones.push({ machine, template, layout: layouts instanceof Error ? layouts : layoutOn(layouts, machine.host) });
  }
  return clones;
}

export async function templateProblems(survey: Survey): Promise<Problem[]> {
  return (await clonesOf(survey)).flatMap((clone) => [...problemsOf(clone, survey)]);
}

function* problemsOf({ machine, template, layout }: Clone, { settings: { guest } }: Survey): Iterable<Problem> {
  const { path, address, settings } = machine;
  const about = { path: `${originOf(machine, "image")}.template`, value: template };
  if (layout instanceof Error) {
    yield { ...about, fix: layout.message };
    return;
  }
  if (layout.hookScript) {
    const remedy = `run \`qm set ${layout.vmId} --delete hookscript\` on ${layout.host}`;
    yield { ...about, fix: `it has a hook script, which no API token may take off a clone; ${remedy}` };
  }
  if (!layout.cloudInitDrive && !guest.privateKey)
    yield { ...about, fix: "it has no cloud-init drive; add one, or give guest.privateKey, a key that it holds" };
  if (settings.disk < layout.bootDiskGib) {
    const fix = `a clone cannot shrink; give ${Math.ceil(layout.bootDiskGib)}G or more`;
    yield { path: `${path}.disk`, value: settings.disk, fix };
  }
  if (address && !layout.cloudInitDrive)
    yield { path: `${path}.address`, fix: "the template has no cloud-init drive to take an address from; use dhcp" };
  if (settings.bios && settings.bios !== layout.board?.bios) {
    const fix = `the template was built for ${layout.board?.bios}, and its disk may not boot otherwise; leave this out`;
    yield { path: `${path}.bios`, value: settings.bios, warning: true, fix };
  }
}
