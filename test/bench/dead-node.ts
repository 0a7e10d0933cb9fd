// What a dead node adds to a preview.
import { withLab } from "../lab";
import { inGuest } from "../lab/inspect";
import type { Bench } from "./samples";

export async function deadNode({ rounds, samples }: Bench): Promise<void> {
  await withLab({}, async (lab) => {
    const stack = await lab.stack({
      settings: { "workers.general": { count: 2, address: "192.168.100.20", vmId: 9100 } },
    });
    const previews = async (name: string) => {
      for (let round = 0; round < rounds; round++) await samples.time(name, () => stack.preview().orThrow());
    };

    await stack.up("--skip-preview").orThrow();
    await previews("preview, all well");
    // Its kernel still takes the connection, so only a time-out ends the wait.
    await inGuest(lab.proxmox.vm(9101), "systemctl kill --signal STOP ssh");
    await previews("preview, a worker hangs");
    await lab.proxmox.crashGuest(9101);
    await previews("preview, a worker has crashed");
  });
}
