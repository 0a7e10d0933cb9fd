// What a new cluster gets beside its machines. Each can be skipped with `none`.
import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import { addressRange, networkOf } from "../../components/settings/addresses";
import { bucket } from "../../components/settings/bucket";
import { line, parseOrRefuse, refuse, secret } from "../../components/settings/fields";
import { firewall } from "../../components/settings/firewall";
import { guest } from "../../components/settings/guest";
import { domain, email } from "../../components/settings/https";
import { datastore } from "../../components/settings/proxmox";
import type { Interview } from "./interview";
import type { Question } from "./questions";

export interface Offers {
  stack: string;
  /** Absent where the subnet has no room. */
  serviceAddresses?: string;
  /** Absent where the token could make no login for the plugin. */
  volumes?: string;
  /** This machine's, as Proxmox sees it. */
  ownAddress?: string;
}

const bucketAddress = line((text) => {
  const parts =
    /^((?:https?:\/\/)?[^/]+)\/([^/]+)\/?$/.exec(text) ??
    refuse("give the service and the bucket, such as https://s3.example.com/backups");
  return {
    endpoint: parseOrRefuse(bucket.shape.endpoint, parts[1])!,
    bucket: parseOrRefuse(bucket.shape.bucket, parts[2]),
  };
});

const publicKey = line((text) => {
  const file = text.replace(/^~(?=\/)/, homedir());
  return parseOrRefuse(guest.shape.sshKeys, existsSync(file) ? readFileSync(file, "utf8") : text);
});

export async function chooseServices({ questions, file }: Interview, offers: Offers): Promise<void> {
  async function offer<Answer>(
    path: string,
    { field, fallback = "none", text, flag }: Question<Answer>,
  ): Promise<Answer | undefined> {
    if (file.has(path)) return undefined;
    const orNone = z.string().transform((typed, context) => {
      if (/^(none|no|-)?$/i.test(typed.trim())) return undefined;
      const { data, error } = field.safeParse(typed);
      for (const { message } of error?.issues ?? []) context.addIssue({ code: "custom", message });
      return data;
    });
    return questions.ask({ flag, text: `${text}, or none`, field: orNone, fallback });
  }
  const askSecret = async (path: string, text: string, variable: string): Promise<void> =>
    file.addSecret(path, await questions.askSecret(text, secret(), variable));

  const addresses = await offer("loadBalancer", {
    flag: "service-addresses",
    text: "Addresses for Services",
    field: addressRange,
    fallback: offers.serviceAddresses,
  });
  if (addresses) file.add("loadBalancer.addresses", addresses);

  const storage = await offer("volumes", {
    flag: "volumes",
    text: "Storage for volumes",
    field: datastore,
    fallback: offers.volumes,
  });
  if (storage) file.add("volumes.datastores", [storage]);

  const name = await offer("https", {
    flag: "domain",
    text: "Domain of your apps",
    field: domain,
    fallback: `${offers.stack === "home" ? "apps" : offers.stack}.home.arpa`,
  });
  if (name) file.add("https.domain", name);
  if (name && !name.endsWith(".home.arpa")) {
    const text = "Your email for Let's Encrypt, if that domain's DNS is at Cloudflare";
    const account = await offer("https.acme", { flag: "acme-email", text, field: email });
    if (account) file.add("https.acme.email", account);
    if (account) await askSecret("https.acme.cloudflare.apiToken", "Cloudflare API token", "CLOUDFLARE_API_TOKEN");
  }

  const s3 = await offer("backup", {
    flag: "bucket",
    text: "S3 bucket for backups, such as https://s3.example.com/backups",
    field: bucketAddress,
  });
  if (s3) {
    file.add("backup.s3", s3);
    await askSecret("backup.s3.accessKey", "Its access key id", "AWS_ACCESS_KEY_ID");
    await askSecret("backup.s3.secretKey", "Its secret access key", "AWS_SECRET_ACCESS_KEY");
    file.addSecret("backup.password", randomBytes(24).toString("base64url"));
  }

  const near = offers.ownAddress && networkOf(`${offers.ownAddress}/24`);
  const sources = await offer("firewall", {
    flag: "firewall",
    text: "Who may reach SSH and the API",
    field: firewall.shape.ssh,
    fallback: near,
  });
  if (sources) file.add("firewall", { ssh: sources, api: [...sources] });

  const keys = await offer("guest.sshKeys", {
    flag: "ssh-key",
    text: "Your own SSH key for the nodes",
    field: publicKey,
    fallback: firstPublicKey(),
  });
  if (keys) file.add("guest.sshKeys", keys);
}

function firstPublicKey(): string | undefined {
  const folder = join(homedir(), ".ssh");
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => /^id_\w+\.pub$/.test(name)) : [];
  return names.sort().map((name) => `~/.ssh/${name}`)[0];
}
