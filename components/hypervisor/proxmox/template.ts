import * as pulumi from "@pulumi/pulumi";
import type { Template, TemplateSpec } from "../hypervisor";
import { apiResource } from "./api-resource";
import { cloneWatch } from "./providers/clone-watch";
import { lastingSnippet, snippetId } from "./snippet";
import type { Workshop } from "./workshop";

export function createTemplate(
  name: string,
  workshop: Workshop,
  spec: TemplateSpec,
  parent: pulumi.Resource,
): Template {
  const { datacenter, source } = workshop;
  const { access, clusterId, filePrefix } = datacenter;
  // With the host in the name, two hosts never share one file on shared storage.
  const fileName = (host: pulumi.Input<string>): pulumi.Output<string> =>
    pulumi.interpolate`${filePrefix}-worker-${host}.yaml`;

  // By host and not by template: a clone reads its snippet at every start, long after its template has gone.
  const snippets = spec.copies[0]!.planned.hosts.map((host) => {
    const snippet = { host, fileName: fileName(host), content: spec.cloudConfig };
    return lastingSnippet(`${name}-snippet-${host}`, datacenter, snippet, { parent, after: spec.after });
  });

  const vms = spec.copies.map(({ planned, host }) => {
    const { disk, extraDisks, ioThread } = planned.settings;
    return workshop.vm(
      `${name}-${planned.vmId}`,
      { planned, host, keys: spec.keys, snippetId: snippetId(datacenter, fileName(host)) },
      { template: true, started: false },
      {
        parent,
        dependsOn: snippets.map(({ file }) => file),
        // A template's disks cannot change, so an edit of them or of the image makes a new one.
        ignoreChanges: ["disks", "clone"],
        replacementTrigger: pulumi.jsonStringify([
          source.imageOn?.(host) ?? source.layout.vmId,
          disk,
          extraDisks,
          ioThread,
        ]),
      },
    );
  });

  const watched = { access, clusterId, vintage: JSON.stringify(spec.vintage) };
  const watch = apiResource("CloneWatch", cloneWatch, `${name}-clones`, watched, { parent, dependsOn: vms });
  return {
    info: pulumi.output({ name: vms[0]!.name, id: vms[0]!.vmId }),
    resources: [watch, ...snippets.map(({ content }) => content)],
  };
}
