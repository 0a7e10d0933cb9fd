// All that a cluster asks of its hypervisor, and nothing that needs a guest to answer.
import * as pulumi from "@pulumi/pulumi";
import { stackConfig } from "../../../components/read-settings";
import { fixedNodes } from "../../../components/settings/plan";
import { Site } from "../../../components/cluster-context";

const parent = new pulumi.ComponentResource("test:index:Machines", "lab");
const site = new Site("lab", stackConfig(), parent);
const keys = site.authorizedKeys;
const cloudConfig = pulumi.secret("#cloud-config\n# a-secret-of-the-seed\n");

export const identities = fixedNodes(site.plan).map((planned) => {
  const protect = planned.role === "server" && site.settings.controlPlane!.protect;
  const spec = { planned, host: site.hostOf(planned), keys, cloudConfig, protect };
  const machine = site.hypervisor.machine(planned.key, spec, parent);
  machine.applyHardware({});
  return machine.identity;
});

const copies = site.plan.templates.map((planned) => ({ planned, host: site.hostOf(planned) }));
export const template =
  copies[0] && site.hypervisor.template("template", { copies, keys, cloudConfig, vintage: {}, after: [] }, parent).info;
