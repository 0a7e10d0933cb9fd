// The lab's own app, in test/lab/helm/charts/shop.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { LOGIN_PRIVILEGES, rolePrivileges } from "../../components/hypervisor/proxmox/needs";
import { run, scratchDirectory, waitFor } from "../lab";
import type { LiveCluster } from "../life/live-cluster";

export const SHOP = { repo: "https://mirror.lab/charts", chart: "shop", version: "1.0.0" };
export const WITH_LOGINS = { privileges: [...rolePrivileges(9), ...LOGIN_PRIVILEGES] };

const patiently = { timeoutMs: 180_000, intervalMs: 500 };

/** Empty when there is no good answer. */
export async function askAt(address: string, order = ""): Promise<string> {
  const flags = ["--silent", "--fail", "--max-time", "2", "--header", "Host: shop.example"];
  return (await run("curl", [...flags, `http://${address}/cgi-bin/orders${order && `/${order}`}`])).stdout;
}

export function answerAt(address: string): Promise<string> {
  return waitFor(`an answer from ${address}`, () => askAt(address), patiently);
}

/** By way of the API server, for a cluster that has no address. */
export async function askInside(cluster: LiveCluster, release: string, order = ""): Promise<string> {
  const ask = (added: string) => {
    const path = `/api/v1/namespaces/${release}/services/${release}:80/proxy/cgi-bin/orders${added && `/${added}`}`;
    return cluster.lab.kubectl(cluster.outputs.kubeconfig, "--request-timeout=5s", "get", "--raw", path);
  };
  const listed = await waitFor(`an answer from ${release}`, async () => (await ask("")).stdout, patiently);
  return order ? (await ask(order)).stdout : listed;
}

export function nodeOf(cluster: LiveCluster, release: string): Promise<string> {
  return cluster.kubectl("get", "pods", "-n", release, "-o=jsonpath={.items[0].spec.nodeName}");
}

/** The drives of a VM that hold a volume of the CSI plugin, by slot. */
export function volumesOn({ lab }: LiveCluster, node: string): Record<string, string> {
  const entries = Object.entries(lab.proxmox.vm(node).config).map(([slot, drive]) => [slot, String(drive)]);
  return Object.fromEntries(entries.filter(([, drive]) => drive.includes("-pvc-")));
}

/** As a browser would that trusts this CA alone. `record` is the stack's `dnsRecord`. */
export async function fetchOverHttps(url: string, record: string, ca: string) {
  const file = join(scratchDirectory("ca"), "ca.pem");
  writeFileSync(file, ca);
  const trust = [
    "--cacert",
    file,
    "--capath",
    "/dev/null",
    "--resolve",
    `${new URL(url).host}:443:${record.split(" ")[2]}`,
  ];
  return run("curl", ["--silent", "--show-error", "--fail", "--max-time", "5", ...trust, url]);
}
