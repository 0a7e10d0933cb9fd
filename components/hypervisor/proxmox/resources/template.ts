import * as pulumi from "@pulumi/pulumi";
import { after, type Prerequisites } from "../../../pulumi/after";
import { declareLate } from "../../../pulumi/declare-late";
import type { MachineSettings } from "../../../settings/machines";
import type { Placed, Template, TemplateSpec } from "../../hypervisor";
import { cloneNotice, cloneWatch } from "../providers/clone-watch";
import { fleet } from "../providers/fleet";
import { templateKeeper } from "../providers/template-keeper";
import { templateRemover } from "../providers/template-remover";
import { apiResource } from "./api-resource";
import { conversion } from "./conversion";
import { autoscalerIdentity } from "./identities";
import { podAccess } from "./pod-access";
import { lastingSnippet, snippetId } from "./snippet";
import type { VmFactory } from "./vm-factory";

/**
 * Deletion runs against the order of this function, and needs nothing of the cluster: the keepers retire the
 * templates, so that no clone is begun; the fleet removes the autoscaler's clones; the watch clears up after both.
 */
export function createTemplate(
  name: string,
  factory: VmFactory,
  spec: TemplateSpec,
  parent: pulumi.Resource,
): Template {
  const { datacenter } = factory;
  const { access, clusterId, filePrefix, ready } = datacenter;
  const { autoscaling } = spec;
  const ours = { access, clusterId, nodePrefix: autoscaling?.nodePrefix };

  const noticed = { ...ours, vintage: JSON.stringify(spec.versionAndToken) };
  apiResource(cloneNotice, `${name}-notice`, noticed, {
    parent,
    dependsOn: after(ready, spec.prerequisites),
  });
  const watch = apiResource(cloneWatch, `${name}-clones`, ours, { parent, dependsOn: [ready] });
  const clones = ours.nodePrefix
    ? apiResource(fleet, `${name}-fleet`, { ...ours, nodePrefix: ours.nodePrefix }, { parent, dependsOn: [watch] })
    : watch;

  // With the host in the name, two hosts never share one file on shared storage.
  const fileName = (host: pulumi.Input<string>): pulumi.Output<string> =>
    pulumi.interpolate`${filePrefix}-worker-${host}.yaml`;
  // By host and not by template: a clone reads its snippet at every start, long after its template has gone.
  const snippets = spec.copies[0]!.planned.hosts.map((host, _, hosts) => {
    const snippet = { host, fileName: fileName(host), content: spec.cloudConfigOn(host) };
    // The host `pve-file` would share a resource's name with the placeholder on `pve`. No host has an underscore.
    const separator = hosts.some((other) => host === `${other}-file`) ? "_" : "-";
    return lastingSnippet(`${name}-snippet${separator}${host}`, factory, snippet, {
      parent,
      prerequisites: spec.prerequisites,
    });
  });

  function copy({ planned, host }: Placed): {
    name: pulumi.Output<string>;
    id: pulumi.Output<number>;
    ready: Prerequisites;
  } {
    const { vmId, settings } = planned;
    const snippet = snippetId(datacenter, fileName(host));
    const disks = [factory.sourceOf(planned).editionOn(host), ...madeOf(settings)];
    const isAway = host.apply((known) => datacenter.settings.maintenance.hosts.includes(known));
    const edition = pulumi.jsonStringify([snippet, ...disks]);
    const { cloudInitDrive } = factory.sourceOf(planned).layoutOn(host);
    const kept = { ...ours, vmId, losses: 0, edition, isAway, cloudInitDrive, slotFor: cloudInitDrive };
    const keeper = apiResource(templateKeeper, `${name}-${vmId}-keeper`, kept, {
      parent,
      dependsOn: [clones],
    });
    // While its host is away, the keeper holds on to the edition that it was made with.
    const madeWith = isAway
      .apply((away) => (away ? keeper.edition : edition))
      .apply((known) => JSON.stringify((JSON.parse(known) as unknown[]).slice(1)));
    const converted = conversion(datacenter, vmId);
    const declare = factory.enqueue(planned);
    const vm = declareLate(isAway, (isFrozen) =>
      declare(
        `${name}-${vmId}`,
        { planned, host, keys: spec.keys, snippetId: snippet, cloudInitDrive: keeper.cloudInitDrive },
        { template: converted.byProvider, started: false, ...(autoscaling && { name: autoscaling.templateName }) },
        {
          parent,
          isFrozen,
          // The autoscaler goes on cloning under the old name until the snippet behind the new one is in place.
          dependsOn: [keeper, ...snippets.map(({ file, content }) => (autoscaling ? content : file))],
          deletedWith: keeper,
          retainOnDelete: true,
          // A template's disks cannot change, so an edit of them or of the image makes a new one.
          ignoreChanges: ["disks", "efiDisk", "clone", "template", "deleteUnreferencedDisksOnDestroy"],
          replacementTrigger: pulumi.interpolate`${madeWith}${keeper.losses.apply((count) => count || "")}`,
        },
      ),
    );
    const toRemove = { access, clusterId, vmId, resourceId: vm(({ id }) => id) };
    const remover = apiResource(templateRemover, `${name}-${vmId}-remover`, toRemove, {
      parent,
      deletedWith: keeper,
    });
    // Whatever protects the template then protects the remover, once state can hold one.
    const withRemover = datacenter.retention.apply(({ isRetained }) => (isRetained ? after(remover) : after()));
    const id = pulumi.all([vm((made) => converted.finish(made)), withRemover]).apply(([known]) => known);
    return { name: vm((made) => made.name), id, ready: after(remover) };
  }

  const copies = spec.copies.map(copy);
  const identity = autoscaling && autoscalerIdentity(`${name}-autoscaler`, datacenter, parent);
  return {
    info: pulumi.output({ name: copies[0]!.name, id: pulumi.all(copies.map(({ id }) => id))[0]! }),
    ready: after(
      ...copies.map((made) => made.ready),
      ...snippets.map(({ content }) => content),
      identity?.ready ?? after(),
    ),
    autoscalerAccess:
      identity &&
      podAccess(
        `${name}-autoscaler`,
        datacenter,
        { token: identity.token, givenEndpoint: datacenter.settings.autoscaler!.endpoint },
        parent,
      ),
  };
}

/** What only a new template can change. Released editions hold the first three. */
function madeOf({ disk, extraDisks, ioThread, cache, ssd, bios, diskDatastore }: MachineSettings): unknown[] {
  const further = [cache, ssd, bios, diskDatastore];
  const disks = extraDisks.map(({ mount, filesystem, ...blank }) => blank);
  return [disk, disks, ioThread, ...(further.some((value) => value !== undefined) ? further : [])];
}
