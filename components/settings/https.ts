import { z } from "zod";
import { certificates } from "./certificates";
import { type ChartSettings, pinnedChart } from "./charts";
import { line, list, matching, oneOf, parseOrRefuse, refuse, secret, webAddress } from "./fields";
import { disabledParts, hostname } from "./kubernetes";

/** People write it as the certificate or the address bar has it. */
export const domain = line((text) => {
  const name = parseOrRefuse(hostname, text.replace(/^https?:\/\//i, "").replace(/^\*\.|\.?\/?$/g, ""));
  return name.includes(".")
    ? name
    : refuse("no client takes a wildcard over one word; give more, such as apps.home.arpa");
});

const nameServer = line((text) => {
  if (text.startsWith("https://")) return parseOrRefuse(webAddress, text);
  if (!/^[\w.-]+(:\d+)?$/.test(text)) refuse("give a name server, such as 1.1.1.1 or ns.example.com:53");
  return text.includes(":") ? text : `${text}:53`;
});

const algorithm = line((text) =>
  parseOrRefuse(oneOf("HMACMD5", "HMACSHA1", "HMACSHA256", "HMACSHA512"), text.replace(/[-.]/g, "").toUpperCase()),
);

export const email = matching(/^[^\s@]+@[^\s@]+\.[^\s@]+$/, "give an email address");

export const RESOLVERS = ["1.1.1.1:53", "9.9.9.9:53"];

const acme = z.strictObject({
  email: email.describe("The account's address."),
  server: webAddress
    .prefault("https://acme-v02.api.letsencrypt.org/directory")
    .describe("The directory of the ACME server. Default: Let's Encrypt."),
  ca: certificates.optional().describe("The CA of that server's own certificate, if it is a private one."),
  cloudflare: z
    .strictObject({ apiToken: secret().describe("A token that may edit the zone's DNS.") })
    .optional()
    .describe("For a domain whose DNS is at Cloudflare."),
  rfc2136: z
    .strictObject({
      nameserver: nameServer.describe("The server that takes the updates."),
      keyName: line().describe("The name of the TSIG key."),
      algorithm: algorithm.prefault("HMACSHA256").describe("Its algorithm."),
      secret: secret().describe("Its secret, in base64."),
    })
    .optional()
    .describe("For a name server that takes dynamic updates, such as BIND or Knot."),
  solver: z
    .record(z.string(), z.unknown())
    .optional()
    .describe("Any other DNS-01 solver, as cert-manager takes it. Bring its Secret under `manifests`."),
  resolvers: list(nameServer)
    .prefault(RESOLVERS)
    .describe("The name servers that cert-manager checks its record with. They must see the public zone."),
});

export const https = z.strictObject({
  domain: domain.describe("The certificate is for every name directly under it."),
  acme: acme.optional().describe("Get the certificate from an ACME server. Default: from a CA of the stack's own."),
  chart: pinnedChart("oci://quay.io/jetstack/charts/cert-manager", "v1.21.3"),
});

export type HttpsSettings = z.output<typeof https>;

/** The name of a release of cert-manager that `charts` has. `https` then installs none. */
export function usersCertManager(charts: Record<string, ChartSettings>): string | undefined {
  const isIt = (name: string): boolean =>
    name === "cert-manager" || /(^|\/)cert-manager(-v?\d.*\.tgz)?$/.test(charts[name]!.chart);
  return Object.keys(charts).find(isIt);
}

export function hasTraefik(kubernetes: Parameters<typeof disabledParts>[0]): boolean {
  return kubernetes.distribution === "k3s" && !disabledParts(kubernetes).includes("traefik");
}
