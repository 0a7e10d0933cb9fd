import type { Rule } from "../parse";
import { addonRules } from "./addons";
import { groupRules } from "./groups";
import { maintenanceRules } from "./maintenance";
import { networkRules } from "./network";
import { sectionRules } from "./sections";

/** The checks across fields that hold for every hypervisor and distribution. */
export const commonRules: Rule[] = [sectionRules, groupRules, networkRules, addonRules, maintenanceRules];
