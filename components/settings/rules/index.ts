import type { Rule } from "../parse";
import { addonRules } from "./addons";
import { backupRules, recoveryRules } from "./backup";
import { cardRules } from "./cards";
import { chartRules } from "./charts";
import { groupRules } from "./groups";
import { guestRules } from "./guest";
import { loadBalancerRules } from "./load-balancer";
import { maintenanceRules } from "./maintenance";
import { networkRules } from "./network";
import { oidcRules } from "./oidc";
import { reachRules } from "./reach";
import { registryRules } from "./registries";
import { sectionRules } from "./sections";
import { volumeRules } from "./volumes";

/** The checks across fields that hold for every hypervisor and distribution. */
export const commonRules: Rule[] = [
  sectionRules,
  groupRules,
  guestRules,
  networkRules,
  cardRules,
  reachRules,
  registryRules,
  oidcRules,
  addonRules,
  chartRules,
  loadBalancerRules,
  volumeRules,
  backupRules,
  recoveryRules,
  maintenanceRules,
];
