// All that a cluster asks of its hypervisor, and nothing that needs a guest to answer.
import * as pulumi from "@pulumi/pulumi";
import { ClusterContext } from "../../../components/resources/cluster-context";
import { controlOf } from "../../../components/hypervisor/access";
import type { Shape } from "../../../components/hypervisor/control";
import { afterRebuild } from "../../../components/hypervisor/vm-notes";
import { hardwareEdits } from "../../../components/plan/diagnosis";
import { after } from "../../../components/pulumi/after";
import { stackConfig } from "../../../components/resources/read-settings";
import { fixedNodes } from "../../../components/settings/plan";

const parent = new pulumi.ComponentResource("test:index:Machines", "lab");
const context = new ClusterContext("lab", stackConfig(), parent);
const cloudConfig = pulumi.secret("#cloud-config\n# a-secret-of-the-seed\n");

export const identities = fixedNodes(context.plan).map((planned) => {
  const protect = planned.role === "server" && context.settings.controlPlane!.protect;
  const spec = { ...context.machineSpec(planned), cloudConfig, protect };
  const { shape, made, system } = context.hypervisor.machine(planned.key, spec, parent);
  // The hypervisor's part of a rollout.
  pulumi
    .all([context.access, context.ledger.clusterId, shape, spec.record, system(), made])
    .apply(async ([access, clusterId, wanted, { rebuild }, next]) => {
      if (pulumi.runtime.isDryRun()) return;
      const control = controlOf(access, clusterId);
      const machine = (await control.observe([planned]))[planned.key];
      if (!machine) return;
      await control.markSetUp(machine);
      // A rebuild takes two runs here, so that a test can take it back in between.
      const contact = { address: planned.address!, hostKey: "ssh-ed25519 key" };
      if (rebuild && !machine.rebuild)
        return control.reimage(machine, wanted as Shape, next, { build: rebuild.build, wasCordoned: false, contact });
      if (rebuild)
        return control
          .freeOldDisks(machine)
          .then(() => control.editNotes(machine, (line) => afterRebuild(line, contact)));
      if (machine.rebuild) return control.restoreDisks(machine).then(() => control.start(machine));
      if (hardwareEdits(machine, wanted as Shape).length > 0) await control.reboot(machine, wanted as Shape);
      else if (!machine.isRunning) await control.start(machine);
    });
  return spec.record.identity;
});

const copies = context.plan.templates.map((planned) => ({ planned, host: context.hostOf(planned) }));
export const template =
  copies[0] &&
  context.hypervisor.template(
    "template",
    {
      copies,
      keys: context.groupOf(copies[0].planned).authorizedKeys,
      cloudConfigOn: () => cloudConfig,
      versionAndToken: {},
      prerequisites: after(),
    },
    parent,
  ).info;
