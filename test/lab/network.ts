import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { scratchDirectory } from "./paths";
import { must, waitFor } from "./process";

/** The router's address on vmbr0. setup/enter.sh makes that bridge and names the hosts on it. */
export const gateway = "192.168.100.1";

/** A second network, with jumbo frames. Its router offers a default route too, which no node may take. */
export const storageNetwork = { bridge: "vmbr1", gateway: "172.16.5.1", mtu: 9000 };

export interface Network {
  stop(): Promise<void>;
}

export interface Cable {
  /** The path of a network namespace whose eth0 is on the first card's bridge. */
  namespace: string;
  unplug(): void;
}

/** Starts the router: DHCP from .100 to .199, with one address for each MAC, and DNS for the lab's names. */
export async function startNetwork(): Promise<Network> {
  const directory = scratchDirectory("network");
  const log = join(directory, "dnsmasq.log");
  const options = [
    ...["--keep-in-foreground", "--conf-file=/dev/null", "--pid-file=", "--user=root", `--log-facility=${log}`],
    ...["--bind-interfaces", `--listen-address=${gateway}`, "--no-resolv", "--local=/#/"],
    ...["--dhcp-range=192.168.100.100,192.168.100.199,12h", `--dhcp-leasefile=${join(directory, "leases")}`],
    ...[`--listen-address=${storageNetwork.gateway}`, "--dhcp-range=172.16.5.100,172.16.5.199,12h"],
    ...["--dhcp-authoritative", "--dhcp-ignore-clid", "--dhcp-ignore-names", "--no-ping"],
  ];
  const dnsmasq = spawn("/usr/sbin/dnsmasq", options, { stdio: ["ignore", "ignore", "inherit"] });
  const exited = once(dnsmasq, "exit");
  const started = (): boolean => existsSync(log) && readFileSync(log, "utf8").includes("read /etc/hosts");
  await waitFor("dnsmasq to start", started, { timeoutMs: 10_000, intervalMs: 20 });
  return {
    async stop() {
      dnsmasq.kill();
      await exited;
    },
  };
}

export interface Card {
  mac: string;
  bridge: string;
  vlan?: number;
  mtu?: number;
}

/** Connects a new network namespace to a bridge for each card. `name` also names the ports, so it has 13 letters at most. */
export function plugIn(name: string, first: Card, further: Card[] = []): Cable {
  const ports = [first, ...further].map(({ bridge, vlan, ...card }, index) => {
    ip("link", "show", bridge);
    return {
      ...card,
      port: index === 0 ? name : `${name}-${index}`,
      segment: vlan ? vlanBridge(bridge, vlan) : bridge,
    };
  });
  ip("netns", "add", name);
  for (const [index, { port, segment, mac, mtu = 1500 }] of ports.entries()) {
    const peer = ["peer", `eth${index}`, "address", mac, "mtu", String(mtu), "netns", name];
    ip("link", "add", port, "up", "mtu", String(mtu), "master", segment, "type", "veth", ...peer);
  }
  return {
    namespace: `/run/netns/${name}`,
    unplug() {
      for (const { port, segment } of ports) {
        ip("link", "delete", port);
        // The next guest at this address may have another MAC.
        ip("neighbour", "flush", "dev", segment);
      }
      ip("netns", "delete", name);
    },
  };
}

/** How many SSH connections this namespace opens during `work`, to Proxmox hosts and guests alike. */
export async function countSshConnections(work: () => Promise<unknown>): Promise<number> {
  const counter =
    "table inet ssh { chain out { type filter hook output priority 0; tcp dport 22 tcp flags syn counter; }; }";
  must("nft", `add ${counter}`);
  try {
    await work();
    return Number(/packets (\d+)/.exec(must("nft", "list table inet ssh"))![1]);
  } finally {
    must("nft", "delete table inet ssh");
  }
}

/** A VLAN is a bridge of its own, named as Proxmox names it. The router is not on it. */
function vlanBridge(bridge: string, vlan: number): string {
  const name = `${bridge}v${vlan}`;
  if (!ip("-brief", "link").includes(`\n${name} `)) ip("link", "add", name, "up", "type", "bridge");
  return name;
}

function ip(...args: string[]): string {
  return must("ip", ...args);
}
