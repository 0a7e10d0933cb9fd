// A file for a bug report. Each field is picked by name, so nothing that holds a secret can slip in.
import { callApi } from "../../components/hypervisor/proxmox/api/client";
import type { Deployed } from "./deployed";
import type { Verdict } from "./verdict";

export async function bugReport({ summary, access, nodes, away }: Deployed, checks: Verdict[]): Promise<string> {
  const proxmox =
    access &&
    (await callApi<{ version: string }>(access, "GET", "/version").then(
      ({ version }) => version,
      ({ message }: Error) => `unknown: ${message}`,
    ));
  const report = {
    writtenAt: new Date().toISOString(),
    versions: { node: `${process.version} on ${process.platform}`, proxmox },
    cluster: summary,
    nodes: nodes.map(({ name, role, address }) => ({ name, role, address, isAway: away.includes(name) })),
    checks,
  };
  return `${JSON.stringify(report, undefined, 2)}\n`;
}
