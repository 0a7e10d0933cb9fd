import * as pulumi from "@pulumi/pulumi";
import { after, type Prerequisites } from "../../../pulumi/after";
import { declareLate } from "../../../pulumi/declare-late";
import { fileSweeper } from "../providers/file-sweeper";
import { apiResource } from "./api-resource";
import type { Datacenter } from "./datacenter";

const INPUTS = ["nodeName", "datastoreId", "sourceRaw", "sourceFile", "timeoutUpload"];
const OF_DOWNLOADS = ["url", "fileName", "checksum", "checksumAlgorithm", "uploadTimeout"];

/** Where every snippet and image is declared, so that all others of ours can be swept away. */
export class Files {
  private readonly ids: pulumi.Output<string>[] = [];
  private readonly sweeper: pulumi.Resource;

  constructor(
    name: string,
    private readonly datacenter: Datacenter,
    parent: pulumi.Resource,
  ) {
    const { access, clusterId, settings, ready } = datacenter;
    // The cluster's constructor has declared every file by the time that the ledger answers.
    const kept = clusterId.apply(() => pulumi.all(this.ids));
    const inputs = { access, clusterId, kept, spared: settings.maintenance.hosts };
    this.sweeper = apiResource(fileSweeper, `${name}-files`, inputs, { parent, dependsOn: [ready] });
  }

  /** A host that is out of service gets no file until it is back. */
  declare(
    name: string,
    { host, id }: { host: pulumi.Input<string>; id: pulumi.Output<string> },
    make: (name: string, opts: pulumi.CustomResourceOptions) => pulumi.Resource,
  ): Prerequisites {
    const { provider, ready, settings, retention, afterTeardown, remake } = this.datacenter;
    this.ids.push(id);
    const declared = declareLate(
      pulumi.all([host, retention, remake]),
      ([on, { isRetained, unretainedOn }, suffix]) => {
        const isFrozen = unretainedOn.includes(on);
        if (isRetained && !isFrozen && settings.maintenance.hosts.includes(on)) return undefined;
        const dependsOn = isRetained ? after(this.sweeper, afterTeardown) : after(ready);
        const ignoreChanges = isFrozen ? [...INPUTS, ...OF_DOWNLOADS] : [];
        return make(`${name}${suffix}`, { provider, dependsOn, retainOnDelete: isRetained, ignoreChanges });
      },
    );
    return declared((file) => (file ? after(file) : after()));
  }
}
