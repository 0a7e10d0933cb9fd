import { yaml } from "./yaml";

type CloudConfig = Record<string, unknown>;

const FIRST_BOOT_SCRIPT = "/var/lib/kubestead/first-boot.sh";

/** First of all, so that the hypervisor can see the machine even when a later part fails. */
const GUEST_AGENT: CloudConfig = {
  packages: ["qemu-guest-agent"],
  runcmd: [["systemctl", "start", "--no-block", "qemu-guest-agent"]],
};

export interface FirstBoot {
  hostKey: { privateKey: string; publicKey: string };
  /** True when the machine's address can be learnt only from the guest agent. */
  needsAgent: boolean;
}

/** A fixed node gets only its identity this way; all else comes over SSH, where it can change later. */
export function firstBootConfig({ hostKey, needsAgent }: FirstBoot, ...more: CloudConfig[]): string {
  const identity = { ssh_keys: { ed25519_private: hostKey.privateKey, ed25519_public: hostKey.publicKey } };
  return render(needsAgent ? GUEST_AGENT : {}, ...more, identity);
}

/** A clone has nobody to log in and set it up, so it runs the script itself. */
export function cloneConfig(script: string, ...more: CloudConfig[]): string {
  return render(GUEST_AGENT, ...more, {
    write_files: [{ path: FIRST_BOOT_SCRIPT, permissions: "0700", content: script }],
    runcmd: [["bash", FIRST_BOOT_SCRIPT]],
  });
}

function render(...parts: CloudConfig[]): string {
  return `#cloud-config\n${yaml(parts.reduce(merge))}`;
}

/** Lists are joined, since cloud-init itself would keep only one of them. */
function merge(earlier: CloudConfig, later: CloudConfig): CloudConfig {
  const merged = { ...earlier };
  for (const [key, value] of Object.entries(later)) {
    const before = merged[key];
    merged[key] = Array.isArray(before) || Array.isArray(value) ? [before ?? [], value ?? []].flat() : value;
  }
  return merged;
}
