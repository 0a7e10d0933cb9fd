// A guest made of fixed delays: an SSH server that appears late, and takes its time over each script.
import { load } from "js-yaml";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { Server } from "ssh2";
import type { Guest, GuestSpec } from "../lab/guests";
import { must } from "../lab/process";

const SECONDS = { boot: 30, download: 10, join: 10 };

export function delayedGuest({ seed, bridge }: GuestSpec): Promise<Guest> {
  const network = load(seed!.networkConfig) as { config: { subnets: { address: string }[] }[] };
  const { address } = network.config[0].subnets[0];
  const { ssh_keys: keys } = load(seed!.vendorData) as { ssh_keys: { ed25519_private: string } };
  let joined: Promise<void> | undefined;

  async function answer(stdin: Readable): Promise<string> {
    const script = await text(stdin.iterator({ destroyOnReturn: false }));
    const step = /run_step (\w+)\n$/.exec(script)![1];
    if (step === "prepare") await sleep(SECONDS.download * 1000);
    if (step === "bootstrap" || step === "join") await (joined ??= sleep(SECONDS.join * 1000));
    if (step === "bootstrap") return `K10${"0".repeat(64)}::node:secret`;
    return step === "join" ? /^REVISION=(.*)/m.exec(script)![1] : "";
  }

  const server = new Server({ hostKeys: [keys.ed25519_private] }, (client) => {
    client.setNoDelay(true);
    client.on("authentication", (login) => (login.method === "publickey" ? login.accept() : login.reject()));
    client.on("session", (open) =>
      open().on("exec", async (accept) => {
        const channel = accept();
        channel.write(await answer(channel));
        channel.exit(0);
        channel.end();
      }),
    );
  });
  let booted = false;
  const booting = setTimeout(() => {
    booted = true;
    must("ip", "address", "add", `${address}/32`, "dev", bridge);
    server.listen(22, address);
  }, SECONDS.boot * 1000);

  return Promise.resolve({
    running: true,
    agentRunning: () => Promise.resolve(false),
    interfaces: () => Promise.resolve([]),
    exec: () => Promise.reject(new Error("this guest has no console")),
    stop() {
      clearTimeout(booting);
      if (booted) must("ip", "address", "delete", `${address}/32`, "dev", bridge);
      server.close();
      return Promise.resolve();
    },
  });
}
