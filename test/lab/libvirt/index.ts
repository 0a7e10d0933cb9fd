import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { create } from "xmlbuilder";
import { cachePath, scratchDirectory } from "../paths";
import { must, waitFor } from "../process";
import { createRootLogin, installSshd, serveSsh } from "../proxmox/host/sshd";

export interface Libvirt {
  /** The same daemon, through a real sshd. */
  remoteUri: string;
  /** Puts an `ssh` on PATH that has the key to that sshd, and none of the caller's configuration. */
  letIn(env: NodeJS.ProcessEnv): void;
  /** Runs virsh, which has to succeed. */
  virsh(...args: string[]): string;
  /** The first column of a listing. */
  names(...args: string[]): string[];
  /** Where a path of the daemon's is to be found from outside it. */
  file(path: string): string;
  stop(): Promise<void>;
}

/** Needs `run.sh --with libvirt-image`. */
export function bootableImage(): string {
  return cachePath("libvirt/image/debian.qcow2");
}

/** Like the one that Debian ships, and like it not started. It has no NAT, so libvirt writes no firewall rule. */
const DEFAULT_NETWORK = {
  name: "default",
  forward: { "@mode": "open" },
  bridge: { "@name": "virbr0", "@stp": "off" },
  ip: {
    "@address": "192.168.122.1",
    "@prefix": 24,
    dhcp: { range: { "@start": "192.168.122.2", "@end": "192.168.122.254" } },
  },
};

/** Starts a real libvirtd with no pool or domain. Its socket is in the lab's own /run. Needs `run.sh --with libvirt`. */
export async function startLibvirt(): Promise<Libvirt> {
  const directory = scratchDirectory("libvirt");
  const daemon = spawn("unshare", ["--mount", "bash", join(__dirname, "daemon.sh"), directory], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  let log = "";
  daemon.stderr.on("data", (chunk: Buffer) => (log += chunk.toString()));
  const exited = once(daemon, "exit");
  const isListening = (): boolean => {
    if (daemon.exitCode !== null) throw new Error(`libvirtd did not start: ${log}`);
    return existsSync("/run/libvirt/libvirt-sock");
  };
  await waitFor("libvirtd", isListening, { intervalMs: 50 });

  const virsh = (...args: string[]): string => must("virsh", "--quiet", "--connect", "qemu:///system", ...args).trim();
  const names = (...args: string[]): string[] => virsh(...args).match(/(?<=^ *)\S+/gm) ?? [];
  writeFileSync(join(directory, "network.xml"), create({ network: DEFAULT_NETWORK }).end());
  virsh("net-define", join(directory, "network.xml"));

  const { bin, stopSshd } = await startSshd(directory).catch((error: unknown) => {
    // Or it would keep the failed test from ending.
    daemon.kill();
    throw error;
  });
  return {
    remoteUri: "qemu+ssh://root@london-c/system",
    letIn: (env) => void (env.PATH = [bin, env.PATH].join(delimiter)),
    virsh,
    names,
    file: (path) => join(directory, path),
    async stop() {
      for (const domain of names("list", "--name")) virsh("destroy", domain);
      for (const network of names("net-list", "--name")) virsh("net-destroy", network);
      daemon.kill();
      await Promise.all([exited, stopSshd()]);
      daemon.stderr.destroy();
      must("rm", "-r", "/run/libvirt");
    },
  };
}

async function startSshd(directory: string): Promise<{ bin: string; stopSshd: () => Promise<void> }> {
  const [root, bin] = [join(directory, "host"), join(directory, "bin")];
  const hostKey = installSshd(root, createRootLogin(bin));
  writeFileSync(join(bin, "known_hosts"), `london-c ${hostKey}\n`);
  const config = [
    ...[`IdentityFile ${bin}/root_key`, "IdentitiesOnly yes", `UserKnownHostsFile ${bin}/known_hosts`],
    // As the manual advises: every call of virsh is a new session.
    ...["ControlMaster auto", `ControlPath ${bin}/master`, "ControlPersist 60"],
  ];
  writeFileSync(join(bin, "config"), config.join("\n"));
  writeFileSync(join(bin, "ssh"), '#!/bin/sh\nexec /usr/bin/ssh -F "${0%/*}/config" "$@"\n');
  chmodSync(join(bin, "ssh"), 0o755);

  // That sshd has a /run of its own.
  const sockets = join(root, "run/libvirt");
  mkdirSync(sockets);
  must("mount", "--bind", "/run/libvirt", sockets);
  const stopSshd = await serveSsh(root, scratchDirectory("shared"), "192.168.100.4");
  must("umount", sockets);
  return { bin, stopSshd };
}
