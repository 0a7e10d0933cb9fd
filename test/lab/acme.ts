// knot serves a zone and takes signed updates; pebble is an ACME server that asks it. They need `run.sh --with https`.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gateway } from "./network";
import { cachePath, scratchDirectory } from "./paths";
import { run, waitFor } from "./process";

export const ZONE = "example.test";
export const NAME_SERVER = `${gateway}:5353`;
export const UPDATE_KEY = {
  nameserver: NAME_SERVER,
  keyName: "acme",
  secret: btoa("the key that may update the zone"),
};

export interface Acme {
  /** The settings that lead to it. */
  account: { email: string; server: string; ca: string };
  /** What its certificates chain to, as PEM. */
  root: string;
  stop(): Promise<void>;
}

export async function startAcme(): Promise<Acme> {
  const folder = scratchDirectory("acme");
  const write = (name: string, text: string): string => (writeFileSync(join(folder, name), text), join(folder, name));
  const zone = write("zone", `@ 5 SOA ns admin 1 60 60 60 5\n@ 5 NS ns\nns 5 A ${gateway}\n`);
  const knot = `server:\n  rundir: ${folder}\n  listen: ${NAME_SERVER.replace(":", "@")}
database:\n  storage: ${folder}
key:\n  - id: ${UPDATE_KEY.keyName}\n    algorithm: hmac-sha256\n    secret: ${UPDATE_KEY.secret}
acl:\n  - id: updates\n    key: ${UPDATE_KEY.keyName}\n    action: update
zone:\n  - domain: ${ZONE}\n    file: ${zone}\n    acl: updates\n`;
  const [certificate, privateKey] = ["mirror", "key"].map((name) => cachePath("helm/certificate", `${name}.pem`));
  const pebble = {
    listenAddress: `${gateway}:14000`,
    managementListenAddress: `${gateway}:15000`,
    certificate,
    privateKey,
  };
  const env = { ...process.env, PEBBLE_VA_NOSLEEP: "1", PEBBLE_WFE_NONCEREJECT: "0", PEBBLE_AUTHZREUSE: "100" };
  const servers = [
    spawn(cachePath("https/knot/usr/sbin/knotd"), ["--config", write("knot.conf", knot)], { stdio: "ignore" }),
    spawn("pebble", ["-config", write("pebble.json", JSON.stringify({ pebble })), "-dnsserver", NAME_SERVER], {
      env,
      stdio: "ignore",
    }),
  ];
  const exits = servers.map((server) => once(server, "exit"));
  const askForRoot = ["--silent", "--fail", "--cacert", certificate, "https://mirror.lab:15000/roots/0"];
  return {
    account: { email: `me@${ZONE}`, server: "https://mirror.lab:14000/dir", ca: readFileSync(certificate, "utf8") },
    root: await waitFor("pebble", async () => (await run("curl", askForRoot)).stdout, { intervalMs: 200 }),
    async stop() {
      for (const server of servers) server.kill("SIGKILL");
      await Promise.all(exits);
    },
  };
}
