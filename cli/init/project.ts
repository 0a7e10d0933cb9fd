// The files of a Pulumi project, for a folder that has none.
import { existsSync, writeFileSync } from "node:fs";
import { stringify } from "yaml";

/** Then the keys of a stack file read as in the manual. */
export const PROJECT_NAME = "kubestead";

const PROJECT = `name: ${PROJECT_NAME}
description: A k3s cluster on Proxmox VE
main: index.ts
runtime:
  name: nodejs
  options:
    nodeargs: --require kubestead/components/pulumi/transpile-only.cjs
plugins:
  providers:
    # It starts the Proxmox plugin so that it trusts proxmox.ca.
    - { name: proxmoxve, path: node_modules/kubestead/dist/components/hypervisor/proxmox/plugin }
`;

const PROGRAM = `import { ClusterComponent, stackConfig } from "kubestead";

const cluster = new ClusterComponent("cluster", stackConfig());

// kubeconfig, the tokens and the SSH key are secret: read one with \`pulumi stack output --show-secrets <name>\`.
export = cluster.outputs;
`;

const COMPILER_OPTIONS = {
  target: "es2020",
  module: "commonjs",
  strict: true,
  esModuleInterop: true,
  skipLibCheck: true,
};

const IGNORED = `node_modules/
.kubestead/
*.kubeconfig
kubestead-report.json
# Snapshots of etcd, from \`kubestead snapshot download\`.
on-demand-*
etcd-snapshot-*
scheduled-*
before-*
bucket-check-*
`;

export function isProject(): boolean {
  return existsSync("Pulumi.yaml");
}

/** Before any question, so that none is answered in vain. */
export function checkFolder(): void {
  if (!isProject() && existsSync("index.ts"))
    throw new Error(
      "this folder has an index.ts and no Pulumi.yaml; run init in an empty folder, or in a Pulumi project",
    );
}

/** A file that is there stays. Gives the names of those that it wrote. */
export function writeProject(backend?: string): string[] {
  if (isProject()) return [];
  const files = Object.entries({
    "Pulumi.yaml": PROJECT + (backend ? stringify({ backend: { url: backend } }, { lineWidth: 0 }) : ""),
    "index.ts": PROGRAM,
    "tsconfig.json": `${JSON.stringify({ compilerOptions: COMPILER_OPTIONS }, undefined, 2)}\n`,
    ".gitignore": IGNORED,
  }).filter(([name]) => !existsSync(name));
  for (const [name, text] of files) writeFileSync(name, text);
  return files.map(([name]) => name);
}
