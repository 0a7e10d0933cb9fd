import { type Access, callApi, readResources, runTask } from "./client";

export interface Sweep {
  /** The ids of the files that stay, such as `local:snippets/a.yaml`. */
  kept: string[];
  /** Hosts that are left alone. */
  spared: string[];
}

/** Deletes this cluster's snippets and images, on every host that is up. */
export async function sweepFiles(access: Access, clusterId: string, { kept, spared }: Sweep): Promise<void> {
  const { usable } = await readResources(access);
  for (const { node, storage, content = "" } of usable) {
    if (spared.includes(node)) continue;
    const path = `/nodes/${node}/storage/${storage}/content`;
    for (const type of content.split(",").filter((it) => it === "snippets" || it === "import")) {
      // Someone else's storage may be in trouble, and that must not stop a run.
      const files = await callApi<{ volid: string }[]>(access, "GET", path, { content: type }).catch(() => []);
      for (const { volid } of files)
        if (volid.includes(`-${clusterId}-`) && !kept.includes(volid))
          await runTask(access, "DELETE", `${path}/${encodeURIComponent(volid)}`);
    }
  }
}
