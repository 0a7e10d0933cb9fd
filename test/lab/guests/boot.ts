import { setTimeout as sleep } from "node:timers/promises";
import { waitFor, type Result } from "../process";
import { Container } from "./container";
import type { Guest, GuestInterface, GuestSpec } from "./guest";

interface Link {
  ifname: string;
  address?: string;
  addr_info: { local: string; prefixlen: number }[];
}

/** Powers a guest on. It has booted when `cloud-init status --wait` says so, or when SSH answers. */
export async function boot(spec: GuestSpec): Promise<Guest> {
  const machine = new Machine(spec);
  if (!spec.delayMs) await Promise.race([machine.exec("true"), machine.life]);
  return machine;
}

class Machine implements Guest {
  running = true;
  readonly life: Promise<void>;
  private container?: Container;
  private readonly plug = new AbortController();

  constructor(spec: GuestSpec) {
    this.life = this.live(spec).finally(() => (this.running = false));
  }

  async exec(command: string): Promise<Result> {
    await waitFor("the guest to power on", () => this.container ?? !this.running, { intervalMs: 20 });
    if (!this.container) throw new Error("the guest is off");
    return this.container.exec(command);
  }

  async interfaces(): Promise<GuestInterface[]> {
    const { code, stdout, stderr } = await this.exec("ip -json address");
    if (code !== 0) throw new Error(`cannot list the guest's interfaces: ${stderr}`);
    return (JSON.parse(stdout) as Link[]).map((link) => ({
      name: link.ifname,
      mac: link.address ?? "00:00:00:00:00:00",
      addresses: link.addr_info.map(({ local, prefixlen }) => ({ address: local, prefix: prefixlen })),
    }));
  }

  agentRunning(): Promise<boolean> {
    return Promise.resolve(this.container?.unitRunning("qemu-guest-agent.service") ?? false);
  }

  async stop(): Promise<void> {
    this.plug.abort();
    this.container?.kill();
    await this.life;
  }

  private async live(spec: GuestSpec): Promise<void> {
    const { signal } = this.plug;
    // The sleep rejects only when the plug is pulled, which the loop sees.
    if (spec.delayMs) await sleep(spec.delayMs, undefined, { signal }).catch(() => undefined);
    while (!signal.aborted) {
      this.container = new Container(spec);
      if ((await this.container.ended) === "off") return;
    }
  }
}
