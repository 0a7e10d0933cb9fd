import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import * as pulumi from "@pulumi/pulumi";

/** For plugin/pulumi-resource-proxmoxve. The plugin runs in the program's folder, and reads this at its first call. */
export function leaveCaForPlugin(cluster: string, ca: string[] | undefined): void {
  const file = `.kubestead/cas/${pulumi.getStack()}.${encodeURIComponent(cluster)}.pem`;
  if (!ca) return rmSync(file, { force: true });
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, ca.join(""));
}
