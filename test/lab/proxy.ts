// tinyproxy on the router, as the guests' only way to the mirror. It needs `run.sh --with proxy`.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gateway } from "./network";
import { scratchDirectory } from "./paths";
import { must, waitFor } from "./process";

export const proxyLogin = { username: "nodes", password: "the-proxys-own-password" };

export interface Proxy {
  url: string;
  /** A line for each request, such as `CONNECT mirror.lab:443 HTTP/1.1`. */
  requests(): string[];
  /** Lets the guests reach the mirror by themselves again. */
  openFirewall(): void;
  stop(): Promise<void>;
}

export async function startProxy(): Promise<Proxy> {
  const [config, log] = ["config", "log"].map((name) => join(scratchDirectory("proxy"), name)) as [string, string];
  const login = `BasicAuth ${proxyLogin.username} ${proxyLogin.password}`;
  writeFileSync(config, `Port 3128\nListen ${gateway}\nLogFile "${log}"\nLogLevel Info\nMaxClients 500\n${login}\n`);
  const tinyproxy = spawn("tinyproxy", ["-d", "-c", config], { stdio: "inherit" });
  const exited = once(tinyproxy, "exit");
  const logged = (): string => (existsSync(log) ? readFileSync(log, "utf8") : "");
  await waitFor("tinyproxy to start", () => logged().includes("Accepting connections"), { intervalMs: 50 });

  const wall = 'iifname != "lo" tcp dport { 80, 443 } reject with tcp reset';
  must("nft", `add table inet firewall { chain in { type filter hook input priority 0; ${wall}; }; }`);
  return {
    url: `http://${gateway}:3128`,
    requests: () => logged().match(/(?<=Request \(file descriptor \d+\): ).*/g) ?? [],
    openFirewall: () => void must("nft", "flush table inet firewall"),
    async stop() {
      must("nft", "delete table inet firewall");
      tinyproxy.kill("SIGKILL");
      await exited;
    },
  };
}
