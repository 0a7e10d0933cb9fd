// A guest made of fixed delays: an SSH server that appears late, and takes its time over each script.
import { load } from "js-yaml";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { split } from "shlex";
import { Server } from "ssh2";
import type { Guest, GuestSpec } from "../lab/guests";
import { must } from "../lab/process";

const SECONDS = { boot: 30, download: 10, join: 10 };

interface Metadata {
  name: string;
  labels: Record<string, string>;
  annotations?: Record<string, string>;
}

/** The nodes that have joined, in the one lab that runs at a time. */
export const nodes = new Map<string, Metadata>();

function readyNode(metadata: Metadata) {
  const status = { conditions: [{ type: "Ready", status: "True" }], nodeInfo: { bootID: "1" } };
  return { kind: "Node", metadata, status };
}

function label({ name, labels, ...rest }: Metadata): void {
  const node = nodes.get(name)!;
  Object.assign(node, rest, { labels: { ...node.labels, ...labels } });
}

/** From a node's name, and its labels as key=value. */
function metadataOf(place: string): Metadata {
  const [name, ...pairs] = place.split(" ");
  return { name, labels: Object.fromEntries(pairs.map((pair) => pair.split("="))) };
}

export function delayedGuest({ seed, bridge }: GuestSpec): Promise<Guest> {
  const network = load(seed!.networkConfig) as { config: { subnets: { address: string }[] }[] };
  const { address } = network.config[0].subnets[0];
  const { ssh_keys: keys } = load(seed!.vendorData) as { ssh_keys: { ed25519_private: string } };
  let joined: Promise<void> | undefined;
  const state = { joined: "", applied: "", boot: "1", service: "active", api: "1" };

  async function answer(stdin: Readable): Promise<string> {
    const script = await text(stdin.iterator({ destroyOnReturn: false }));
    const step = /(\w+)( <\/dev\/null)?\n$/.exec(script)![1];
    const list = (name: string) => split([...script.matchAll(new RegExp(`^${name}=\\(?(.*?)\\)?$`, "gm"))].at(-1)![1]);
    const variable = (name: string) => list(name)[0];
    if (step === "prepare") await sleep(SECONDS.download * 1000);
    if (step === "bootstrap" || step === "join_as_fixed_node") {
      await (joined ??= sleep(SECONDS.join * 1000));
      state.joined = "1";
      // The script that renews certificates is in a variable, and has a NODE of its own.
      const name = /^NODE=([\w-]+)$/m.exec(script)![1];
      nodes.set(name, { name, labels: {} });
    }
    if (step === "join_as_fixed_node") state.applied = variable("APPLIED");
    if (step === "label_nodes") for (const { metadata } of JSON.parse(variable("OBJECTS")).items) label(metadata);
    if (step === "locate_nodes") list("PLACES").map(metadataOf).forEach(label);
    if (step === "bootstrap") return `K10${"0".repeat(64)}::node:secret`;
    if (step === "observe_cluster") return `objects ${JSON.stringify({ items: [...nodes.values()].map(readyNode) })}`;
    return step === "observe_node"
      ? Object.entries(state)
          .map((entry) => entry.join(" "))
          .join("\n")
      : "";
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
      nodes.clear();
      clearTimeout(booting);
      if (booted) must("ip", "address", "delete", `${address}/32`, "dev", bridge);
      server.close();
      return Promise.resolve();
    },
  });
}
