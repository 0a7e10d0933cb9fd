// Runs `npm ci` unless node_modules already holds what the lock file names.
import { execSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { chdir } from "node:process";
import { fileURLToPath, URL } from "node:url";

chdir(fileURLToPath(new URL("..", import.meta.url)));

function packagesIn(lockFile) {
  return existsSync(lockFile) ? JSON.parse(readFileSync(lockFile, "utf8")).packages : {};
}

const installed = packagesIn("node_modules/.package-lock.json");
// An optional package may be for another platform.
const isMissing = ([path, { version, optional }]) => path && !optional && installed[path]?.version !== version;

if (Object.entries(packagesIn("package-lock.json")).some(isMissing)) {
  // Install scripts would only download provider plugins, which no test needs.
  execSync("npm ci --include=dev --ignore-scripts --no-audit", { stdio: ["ignore", 2, 2] });
}
