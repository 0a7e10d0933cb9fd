import { closeSync, openSync, rmSync, symlinkSync } from "node:fs";
import { must, run } from "../process";

export async function hasLoopDevices(): Promise<boolean> {
  return (await run("losetup", ["--find"])).code === 0;
}

/** Gives a file a block device, and that device a link. The kernel takes it back at the latest when this process ends. */
export function attachLoop(file: string, link: string): { device: string; release(): void } {
  const device = must("losetup", "--find", "--show", file).trim();
  const holder = openSync(device, "r");
  // A device that is open is only marked, and goes with its last user.
  must("losetup", "--detach", device);
  symlinkSync(device, link);
  return {
    device,
    release() {
      rmSync(link);
      closeSync(holder);
    },
  };
}
