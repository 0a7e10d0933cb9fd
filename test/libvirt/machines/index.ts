// All that a cluster asks of its hypervisor, and nothing that needs a guest to answer.
import * as pulumi from "@pulumi/pulumi";
import { ClusterContext } from "../../../components/cluster-context";
import { after } from "../../../components/pulumi/after";
import { stackConfig } from "../../../components/read-settings";
import { fixedNodes } from "../../../components/settings/plan";

const parent = new pulumi.ComponentResource("test:index:Machines", "lab");
const context = new ClusterContext("lab", stackConfig(), parent);
const keys = context.authorizedKeys;
const cloudConfig = pulumi.secret("#cloud-config\n# a-secret-of-the-seed\n");

export const identities = fixedNodes(context.plan).map((planned) => {
  const protect = planned.role === "server" && context.settings.controlPlane!.protect;
  const spec = { planned, host: context.hostOf(planned), keys, cloudConfig, protect };
  const machine = context.hypervisor.machine(planned.key, spec, parent);
  machine.applyHardware({});
  return machine.identity;
});

const copies = context.plan.templates.map((planned) => ({ planned, host: context.hostOf(planned) }));
export const template =
  copies[0] &&
  context.hypervisor.template(
    "template",
    { copies, keys, cloudConfig, versionAndToken: {}, prerequisites: after() },
    parent,
  ).info;
