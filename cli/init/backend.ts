// Where Pulumi keeps a new project's state, and the stack with its secrets.
import { appendFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { bucketOf } from "../../components/backup/bucket";
import type { BucketSettings } from "../../components/settings/bucket";
import { password } from "../../components/settings/credentials";
import { digest } from "../../components/settings/digest";
import { flag } from "../../components/settings/fields";
import { pulumi } from "../pulumi";
import type { Questions } from "./questions";
import type { StackFile } from "./stack-file";

/** Undefined while this machine is logged in nowhere. */
export async function presentBackend(): Promise<string | undefined> {
  await pulumi(["version"]);
  return pulumi(["whoami", "--json"]).then(
    (printed) => (JSON.parse(printed) as { url: string }).url,
    () => undefined,
  );
}

/** For a new project. Undefined leaves it to `pulumi login`. */
export async function chooseBackend(
  questions: Questions,
  s3?: BucketSettings,
  present?: string,
): Promise<string | undefined> {
  const text = "Keep Pulumi's state in that bucket too, so that it outlives this machine";
  if (!s3 || !(await questions.ask({ flag: "state-in-bucket", text, field: flag, fallback: "yes" })))
    return present ? undefined : "file://~";
  const { endpoint, bucket, region = "us-east-1" } = bucketOf(s3, "");
  return `s3://${bucket}/pulumi?endpoint=${endpoint}&region=${region}&s3ForcePathStyle=true&profile=${saveProfile(s3)}`;
}

/** Pulumi cannot take the keys of its backend from a stack, whose secrets it has yet to open. */
function saveProfile({ accessKey, secretKey }: BucketSettings): string {
  const [name, file] = [`kubestead-${digest(accessKey).slice(0, 6)}`, join(homedir(), ".aws/credentials")];
  if (existsSync(file) && readFileSync(file, "utf8").includes(`[${name}]`)) return name;
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  appendFileSync(file, `\n[${name}]\naws_access_key_id = ${accessKey}\naws_secret_access_key = ${secretKey}\n`, {
    mode: 0o600,
  });
  console.log(`Added the profile ${name} to ${file}.`);
  return name;
}

/** Pulumi Cloud has keys of its own. */
export async function askPassphrase(questions: Questions, backend: string): Promise<void> {
  const { PULUMI_CONFIG_PASSPHRASE, PULUMI_CONFIG_PASSPHRASE_FILE } = process.env;
  if (backend.startsWith("https:") || (PULUMI_CONFIG_PASSPHRASE ?? PULUMI_CONFIG_PASSPHRASE_FILE) !== undefined) return;
  const ask = (text: string): Promise<string> => questions.askSecret(text, password, "PULUMI_CONFIG_PASSPHRASE");
  for (;;) {
    const typed = await ask("Passphrase for the stack's secrets. Without it, nothing can be recovered");
    if (typed === (await ask("The same again"))) return void (process.env.PULUMI_CONFIG_PASSPHRASE = typed);
    console.log("  the two differ");
  }
}

export async function saveStack(stack: string, file: StackFile): Promise<void> {
  await pulumi(["stack", "select", "--create", stack]);
  for (const [path, value] of file.secrets)
    await pulumi(["config", "set", "--secret", "--path", path, "--stack", stack], value);
  file.moveSettingsLast();
}
