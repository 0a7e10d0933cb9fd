import type { Rule } from "../parse";
import { addonRules } from "./addons";
import { chartRules } from "./charts";
import { groupRules } from "./groups";
import { loadBalancerRules } from "./load-balancer";
import { maintenanceRules } from "./maintenance";
import { networkRules } from "./network";
import { sectionRules } from "./sections";
import { volumeRules } from "./volumes";

/** The checks across fields that hold for every hypervisor and distribution. */
export const commonRules: Rule[] = [
  sectionRules,
  groupRules,
  networkRules,
  addonRules,
  chartRules,
  loadBalancerRules,
  volumeRules,
  maintenanceRules,
];
