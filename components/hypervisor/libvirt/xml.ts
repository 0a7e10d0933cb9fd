import { createHash } from "node:crypto";
import { posix } from "node:path";
import { create } from "xmlbuilder";
import { libvirtNetwork, type LibvirtSettings } from "../../settings/libvirt";
import { furtherHardwareOf, hardwareOf, type MachineSettings } from "../../settings/machines";
import type { PlannedMachine } from "../../settings/plan";
import { cardMac } from "../devices";
import { NAMESPACE } from "./control";

/** The default `cpuType`. It is a name of Proxmox's, unknown to QEMU. */
export const DEFAULT_CPU = "x86-64-v2-AES";

const WITHOUT_SECURE_BOOT = { "@firmware": "efi", firmware: { feature: { "@enabled": "no", "@name": "secure-boot" } } };

export interface Domain {
  libvirt: LibvirtSettings;
  planned: PlannedMachine;
  clusterId: string;
  /** Absent for a new domain, when libvirt chooses it. */
  uuid?: string;
  mac: string;
  poolPath: string;
  /** Volumes by name, the boot disk first. */
  disks: string[];
  seed: string;
}

function render(tree: Record<string, object>): string {
  return create(tree, { headless: true }).end();
}

export function poolXml(name: string, uuid: string, path: string): string {
  return render({ pool: { "@type": "dir", name, uuid, target: { path } } });
}

export function reservationXml(mac: string, address: string): string {
  return render({ host: { "@mac": mac, "@ip": address } });
}

/** Stands for the settings that restart a machine, which are those that its node is drained for. */
export function hardwareDigest(settings: MachineSettings): string {
  const { pci, ...supported } = hardwareOf(settings);
  const hardware = [...Object.values(supported), ...furtherHardwareOf(settings)];
  return createHash("sha256").update(JSON.stringify(hardware)).digest("hex").slice(0, 12);
}

export function domainXml(domain: Domain, type: "kvm" | "qemu"): string {
  const { name, settings } = domain.planned;
  const { cores, sockets } = settings;
  const ownership = {
    "@xmlns:kubestead": NAMESPACE,
    "@cluster": domain.clusterId,
    "@hardware": hardwareDigest(settings),
  };
  return render({
    domain: {
      "@type": type,
      name,
      uuid: domain.uuid,
      description: settings.description,
      metadata: { "kubestead:machine": ownership },
      memory: { "@unit": "MiB", "#text": settings.memory },
      vcpu: cores * sockets,
      iothreads: settings.ioThread ? domain.disks.length : undefined,
      os: {
        type: { "@arch": "x86_64", "@machine": settings.machine ?? "q35", "#text": "hvm" },
        ...(settings.bios === "ovmf" && WITHOUT_SECURE_BOOT),
      },
      features: { acpi: {}, apic: {} },
      cpu: { ...cpu(settings.cpuType, type), topology: { "@sockets": sockets, "@cores": cores, "@threads": 1 } },
      devices: devices(domain),
    },
  });
}

/** No machine migrates, so the default is the host's own CPU. Westmere is the oldest model with x86-64-v2 and AES. */
function cpu(cpuType: string, type: "kvm" | "qemu"): object {
  if (cpuType !== DEFAULT_CPU && cpuType !== "host") return { "@mode": "custom", model: cpuType };
  return type === "kvm" ? { "@mode": "host-passthrough" } : { "@mode": "custom", model: "Westmere" };
}

/** Of the extra disk at this place in the list. udev names the disk after it. */
export function serialOf(index: number): string {
  return `extra${index}`;
}

export function diskPathsOf({ settings }: PlannedMachine): string[][] {
  return settings.extraDisks.map((_, index) => [`/dev/disk/by-id/virtio-${serialOf(index)}`]);
}

function devices({ libvirt, planned, clusterId, poolPath, disks, seed, mac }: Domain): object {
  const { settings } = planned;
  // By path, since AppArmor's helper cannot follow a disk that is given by pool and volume.
  const disk = (volume: string, dev: string): object => ({
    "@type": "file",
    "@device": "disk",
    source: { "@file": posix.join(poolPath, volume) },
    target: { "@dev": dev, "@bus": "virtio" },
  });
  const writable = disks.map((volume, index) => ({
    ...disk(volume, `vd${"abcdefghi"[index]}`),
    driver: {
      "@type": "qcow2",
      "@discard": "unmap",
      "@iothread": settings.ioThread ? index + 1 : undefined,
      "@cache": settings.extraDisks[index - 1]?.cache ?? settings.cache,
    },
    serial: settings.extraDisks[index - 1]?.mount && serialOf(index - 1),
    boot: index === 0 ? { "@order": 1 } : undefined,
  }));
  const card = (address: string, plug: { network?: string; bridge?: string; mtu?: number }): object => ({
    "@type": plug.network ? "network" : "bridge",
    source: { "@network": plug.network, "@bridge": plug.bridge },
    mac: { "@address": address },
    model: { "@type": "virtio" },
    mtu: plug.mtu && { "@size": plug.mtu },
  });
  return {
    // The seed is no CD-ROM: Debian's cloud kernel has no driver for SATA.
    disk: [...writable, { ...disk(seed, "vdz"), driver: { "@type": "raw" }, readonly: {} }],
    interface: [
      card(mac, { network: libvirtNetwork(libvirt), bridge: libvirt.bridge, mtu: settings.mtu }),
      ...planned.cards.map((plug, index) => card(cardMac(clusterId, planned.key, index), plug)),
    ],
    serial: { "@type": "pty" },
    channel: { "@type": "unix", target: { "@type": "virtio", "@name": "org.qemu.guest_agent.0" } },
    rng: { "@model": "virtio", backend: { "@model": "random", "#text": "/dev/urandom" } },
    // Even with no display: the boot loader of some cloud images resets a machine that has no video card.
    video: { model: { "@type": "vga" } },
    graphics: libvirt.spice ? { "@type": "spice", "@autoport": "yes", "@listen": "127.0.0.1" } : undefined,
  };
}
