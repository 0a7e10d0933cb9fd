import { posix } from "node:path";
import { z } from "zod";
import { flag, line, matching, refuse } from "./fields";
import { seconds } from "./quantities";

const uri = line((text) => {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.password) refuse("SSH takes no password here; use a key in your SSH agent or ~/.ssh/config");
  if (url?.pathname === "/session") refuse("a session has no network on which nodes can be reached; use /system");
  const isKnown = url?.protocol === "qemu:" ? !url.host : url?.protocol === "qemu+ssh:" && /^[\w[]/.test(url.host);
  return isKnown && url?.pathname === "/system" ? text : refuse("give qemu:///system or qemu+ssh://user@host/system");
});

const objectName = matching(/^\w[\w.-]*$/, "give its name as virsh lists it");

export const libvirt = z.strictObject({
  uri: uri.prefault("qemu:///system").describe("This machine, or another as `qemu+ssh://user@host/system`."),
  pool: objectName.prefault("kubestead").describe("The directory pool for every volume. It is made if it is missing."),
  poolPath: line((text) => (text.startsWith("/") ? posix.resolve(text) : refuse("give an absolute path on the host")))
    .optional()
    .describe("Its directory on the host. Default: `/var/lib/libvirt/images/<pool>`."),
  network: objectName.optional().describe("The libvirt network that machines are plugged into. Default: `default`."),
  bridge: matching(/^\w[\w.-]{0,14}$/, "give a bridge's name, such as br0")
    .optional()
    .describe("A bridge of the host, in place of `network`."),
  spice: flag
    .prefault(false)
    .describe("Add a SPICE display on the host's loopback address, from each VM's next start."),
  emulate: flag.prefault(false).describe("Emulate the CPU even where the host offers KVM."),
  shutdownTimeout: seconds.prefault("3m").describe("Longest wait for a VM to shut down for new hardware."),
});

export type LibvirtSettings = z.output<typeof libvirt>;

/** The one host, as the `nodes` output names it. */
export function libvirtHost({ uri }: LibvirtSettings): string {
  return new URL(uri).hostname || "localhost";
}

export function libvirtNetwork({ network, bridge }: LibvirtSettings): string | undefined {
  return bridge ? undefined : (network ?? "default");
}
