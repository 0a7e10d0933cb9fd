import type { Input } from "@pulumi/pulumi";
import { z } from "zod";
import { charts, pinnedChart, type Tree } from "./charts";
import { apiToken, password, privateKey } from "./credentials";
import { type Field, flag, integer, line, matching, normal, parseOrRefuse, refuse, secret, verbatim } from "./fields";
import { https } from "./https";
import { checksum } from "./image";
import { loadBalancer } from "./load-balancer";
import { MAX_NODES } from "./machines";
import { endpoint } from "./proxmox";
import { volumes } from "./volumes";

const headroom = line((text) => {
  const share = text.endsWith("%") ? Number(text.slice(0, -1)) / 100 : Number(text);
  return share >= 0.2 && share <= 1 ? share : refuse("give a share from 0.2 to 1, or from 20% to 100%");
});

const autoscaler = z.strictObject({
  maxNodes: integer(1, MAX_NODES).describe("The most nodes that it may add."),
  headroom: headroom.prefault(0.2).describe("The spare capacity that must be left after a node is removed."),
  apiToken: apiToken.optional().describe("A Proxmox token for it. Default: kubestead makes a role, user and token."),
  endpoint: endpoint
    .optional()
    .describe(
      "The API as pods reach it. Default: the `proxmox.endpoint` that answers, by its address if its name is bare.",
    ),
  insecure: flag.optional().describe("Let it skip the check of the API's certificate. Default: `proxmox.insecure`."),
  revision: integer(0, 9999).prefault(0).describe("Change it to have every autoscaled node replaced."),
  chart: pinnedChart("oci://ghcr.io/jedrw/kproximate", "0.3.1"),
});

/** Flux does not take the short form that git hosts offer for copying, so it is spelled out. */
const gitUrl = line((text) => {
  const spelled = text.replace(/^([\w.-]+@[\w.-]+):\/?/, "ssh://$1/");
  const url = /^(https?|ssh):\/\/[^\s/]+\/\S+$/.test(spelled) && URL.canParse(spelled) ? new URL(spelled) : undefined;
  if (!url) refuse("give the address that you clone from: https://host/repo.git or git@host:repo.git");
  if (url.password || (url.username && url.protocol !== "ssh:")) refuse("move the login to flux.secret");
  return url.protocol === "ssh:" && !url.username ? spelled.replace("ssh://", "ssh://git@") : spelled;
});

const folder = line((text) => {
  const steps = text.split("/").filter((step) => step !== "" && step !== ".");
  return steps.includes("..") ? refuse("give a folder inside the repository") : `./${steps.join("/")}`;
});

const knownHosts = normal(verbatim, (text) =>
  /^[^\s#]+\s+(ssh|ecdsa)-\S+\s+AAAA/m.test(text) && !text.includes("PRIVATE KEY")
    ? `${text.trim()}\n`
    : refuse("give what `ssh-keyscan <host>` prints"),
);

const flux = z.strictObject({
  url: gitUrl.describe("The git repository, over HTTPS or SSH."),
  branch: matching(/^[^\s~^:?*[\\]+$/, "give a branch's name")
    .prefault("main")
    .describe("The branch to follow."),
  path: folder.prefault("./").describe("The folder to apply."),
  secret: z
    .strictObject({
      username: line().prefault("git").describe("The login, over HTTPS."),
      password: password.optional().describe("Its password or access token."),
      privateKey: privateKey.optional().describe("A deploy key, over SSH."),
      knownHosts: knownHosts.optional().describe("The git host's keys, from `ssh-keyscan`. Needed over SSH."),
    })
    .optional()
    .describe("The login for a private repository."),
  chart: pinnedChart("oci://ghcr.io/fluxcd-community/charts/flux2", "2.18.3"),
});

type Manifest = Input<string> | Tree;

const manifest = z.union([secret((text) => text), z.record(z.string(), z.unknown())], {
  error: "give YAML text, the path of a file, or an object",
});

const download = z.strictObject(
  { url: line((text) => (/^https:\/\/[^\s"\\]+$/.test(text) ? text : refuse("give an https:// address"))), checksum },
  { error: "an address takes url and checksum, and nothing else" },
);

export type Download = z.output<typeof download>;

export function isDownload(item: string | Tree): item is Download {
  return typeof item === "object" && "url" in item && !("kind" in item);
}

const manifestOrDownload = normal(manifest, (item) => {
  const isBare = typeof item === "string" ? /^https?:\/\/\S+$/.test(item) : isDownload(item) && !item.checksum;
  if (isBare) refuse("an address needs its checksum; write {url: https://…, checksum: <its SHA-256 sum>}");
  return isDownload(item) ? parseOrRefuse(download, item) : item;
});

const manifests: Field<(string | Tree)[], Manifest | Manifest[]> = normal(
  z.union([z.array(manifestOrDownload), manifestOrDownload], {
    error: "give a list of YAML texts, paths of files, or objects",
  }),
  (given) => (Array.isArray(given) ? given : [given]),
);

/** The top-level settings for what runs in the cluster. */
export const addons = {
  charts: charts.prefault({}).describe("Helm charts, by the name of the release."),
  loadBalancer: loadBalancer.optional().describe("Addresses on your network for Services, through MetalLB."),
  volumes: volumes.optional().describe("Volumes on Proxmox's storages, which outlive any node."),
  https: https.optional().describe("One wildcard certificate for every Ingress, through cert-manager."),
  autoscaler: autoscaler.optional().describe("Add and remove clones of the template as pods need them."),
  flux: flux.optional().describe("Install Flux, and keep the cluster as a git repository describes it."),
  manifests: manifests
    .prefault([])
    .describe("Your own objects: YAML texts, maps, paths of files or folders, globs, or `{url, checksum}`."),
};

export type AddonSetting = keyof typeof addons;

export type FluxSettings = z.output<typeof flux>;
