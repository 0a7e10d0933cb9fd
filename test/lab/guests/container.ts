import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, mkdirSync, openSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { plugIn } from "../network";
import { cachePath, hasPart, scratchDirectory } from "../paths";
import { must, run, waitFor, type Result } from "../process";
import type { GuestSpec, Seed } from "./guest";
import { attachLoop } from "./loop-device";

const path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const rebootStatus = 133;
const quickly = { timeoutMs: 60_000, intervalMs: 20 };

/** One run of a guest's system, from power-on to power-off or reboot, in systemd-nspawn. */
export class Container {
  private readonly directory = scratchDirectory("vm");
  private readonly name = basename(this.directory);
  private readonly root = join(this.directory, "root");
  private readonly console = join(this.directory, "console.log");
  private readonly cgroup = join("/sys/fs/cgroup", this.name);
  private alive = true;
  /** Settles once the system has ended and all that it held is given back. */
  readonly ended: Promise<"reboot" | "off">;

  constructor(private readonly spec: GuestSpec) {
    const cable = plugIn(this.name, spec, spec.furtherCards);
    const loops = Object.entries(spec.blockDevices ?? {}).map(([id, file]) =>
      attachLoop(file, join(spec.pluggedDisks!, id)),
    );
    mkdirSync(this.root);
    mkdirSync(this.cgroup);
    spec.disk.mount(this.root);

    const log = openSync(this.console, "w");
    // With --network-namespace-path in place of nsenter, the guest's /sys would list the lab's interfaces.
    const command = ["nsenter", `--net=${cable.namespace}`, "systemd-nspawn", ...this.arguments()];
    command.push(...loops.map(({ device }) => `--bind=${device}`));
    const nspawn = spawn("sh", inCgroup(this.cgroup, command), {
      // Of /proc/sys, only the settings of the guest's own network namespace become writable.
      env: { PATH: path, SYSTEMD_NSPAWN_UNIFIED_HIERARCHY: "1", SYSTEMD_NSPAWN_API_VFS_WRITABLE: "network" },
      stdio: ["ignore", log, log],
      detached: true,
    });
    closeSync(log);
    this.kill = () => void nspawn.kill("SIGKILL");
    this.ended = once(nspawn, "exit").then(async ([status]) => {
      this.alive = false;
      await this.removeCgroup();
      cable.unplug();
      for (const loop of loops) loop.release();
      must("umount", this.root);
      rmSync(join(this.directory, "seed"), { recursive: true, force: true });
      return status === rebootStatus ? "reboot" : "off";
    });
  }

  /** Ends nspawn, after which the rest goes through the cgroup: a clean power-off with pods running takes minutes. */
  readonly kill: () => void;

  /** Waits until systemd takes orders, and returns its process id. */
  started(): Promise<string> {
    return waitFor("the guest's systemd", () => this.systemd(), quickly);
  }

  async exec(command: string): Promise<Result> {
    const enter = ["nsenter", "--all", "--target", await this.started(), "bash", "-c", command];
    return run("sh", inCgroup(this.initScope, enter), { env: { PATH: path, HOME: "/root" } });
  }

  /** Reads the unit's cgroup, which costs no process: callers poll this. */
  unitRunning(unit: string): boolean {
    return processesIn(join(this.cgroup, "payload/system.slice", unit)).length > 0;
  }

  private get initScope(): string {
    return join(this.cgroup, "payload/init.scope");
  }

  private systemd(): string | undefined {
    if (!this.alive) throw new Error(`the guest is off; its console ends:\n${must("tail", this.console)}`);
    return processesIn(this.initScope).find((pid) => existsSync(`/proc/${pid}/root/run/systemd/private`));
  }

  private arguments(): string[] {
    const { disk, seed, pluggedDisks } = this.spec;
    const kubernetes = cachePath("kubernetes");
    return [
      ...["--boot", "--directory", this.root, "--machine", this.name, "--hostname=localhost"],
      ...["--register=no", "--keep-unit", "--link-journal=no", "--console=read-only"],
      ...["--resolv-conf=off", "--timezone=off"],
      // What runc needs, and containerd, whose snapshots cannot live on an overlay.
      ...["--capability=CAP_NET_ADMIN,CAP_IPC_LOCK", "--system-call-filter=bpf keyctl add_key"],
      "--tmpfs=/var/lib/containerd",
      ...(existsSync(kubernetes) ? [`--bind-ro=${kubernetes}:/opt/lab`] : []),
      ...(hasPart("helm") ? forPods() : []),
      ...(pluggedDisks ? [`--bind=${pluggedDisks}:/dev/disk/by-id`] : []),
      ...(disk.image === "coreos" ? ["--bind-ro=+/usr:/usr"] : []),
      ...(disk.image !== "coreos" && seed ? [`--bind-ro=${this.writeSeed(seed)}:/var/lib/cloud/seed/nocloud`] : []),
    ];
  }

  private writeSeed(seed: Seed): string {
    const drive = join(this.directory, "seed");
    mkdirSync(drive, { mode: 0o700 });
    writeFileSync(join(drive, "user-data"), seed.userData);
    writeFileSync(join(drive, "meta-data"), seed.metaData);
    writeFileSync(join(drive, "network-config"), seed.networkConfig);
    writeFileSync(join(drive, "vendor-data"), seed.vendorData);
    return drive;
  }

  private async removeCgroup(): Promise<void> {
    writeFileSync(join(this.cgroup, "cgroup.kill"), "1");
    const events = join(this.cgroup, "cgroup.events");
    await waitFor("the guest's processes to end", () => readFileSync(events, "utf8").includes("populated 0"), quickly);
    must("find", this.cgroup, "-depth", "-type", "d", "-delete");
  }
}

/** The k3s double runs the parts that it finds, and containerd and curl trust the mirror. */
function forPods(): string[] {
  // By its hash alone: beside a .pem, update-ca-certificates would fail to make that name anew.
  const trusted = readdirSync(cachePath("helm/certificate")).filter((name) => name.endsWith(".0"));
  return [
    `--bind-ro=${cachePath("helm/programs/bin")}:/opt/lab-parts/helm`,
    ...trusted.map((name) => `--bind-ro=${cachePath("helm/certificate", name)}:/etc/ssl/certs/${name}`),
    ...["traefik", "backup"].filter(hasPart).map((part) => `--tmpfs=/opt/lab-parts/${part}`),
  ];
}

/** Arguments for `sh` that run a command inside a cgroup. */
function inCgroup(cgroup: string, command: string[]): string[] {
  return ["-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', cgroup, ...command];
}

function processesIn(cgroup: string): string[] {
  try {
    return readFileSync(join(cgroup, "cgroup.procs"), "utf8").split("\n").filter(Boolean);
  } catch {
    return []; // systemd makes and removes cgroups as units start and stop.
  }
}
