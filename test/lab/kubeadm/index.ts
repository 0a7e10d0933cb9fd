// The settings under which real kubeadm runs in a container guest. It needs `run.sh --with kubeadm`.
import type { Lab } from "../lab";

export const kubeadmVersions = { previous: "v1.33.4", current: "v1.34.3" };

/** busybox, for pods that have to do something. */
export const busyboxImage = "lab/busybox:1";

/** A guest has no cgroup controllers, disk or kernel of its own. */
const inContainer = {
  ignorePreflightErrors: ["SystemVerification", "NumCPU", "Swap"],
  kubelet: {
    cgroupDriver: "cgroupfs",
    cgroupsPerQOS: false,
    enforceNodeAllocatable: [],
    failSwapOn: false,
    localStorageCapacityIsolation: false,
    imageGCHighThresholdPercent: 100,
    evictionHard: { "memory.available": "1Mi" },
    featureGates: { KubeletInUserNamespace: true },
  },
  containerd: {
    disable_cgroup: true,
    disable_apparmor: true,
    restrict_oom_score_adj: true,
    containerd: { runtimes: { runc: { options: { SystemdCgroup: false, NoNewKeyring: true } } } },
  },
};

/** For the nodes of a cluster that exists already. */
export function kubeadmNodeSettings({ mirror }: Lab): Record<string, unknown> {
  const registry = new URL(mirror.url).host;
  const packages = `deb [trusted=yes] ${mirror.url}/kubeadm-apt ./\n`;
  return {
    "kubernetes.distribution": "kubeadm",
    "kubernetes.version": kubeadmVersions.current,
    "kubernetes.mirror": `${mirror.url}/kubernetes`,
    "kubernetes.imageRepository": `${registry}/k8s`,
    "kubernetes.registries.mirrors": { [registry]: { endpoint: mirror.url }, "docker.io": { endpoint: mirror.url } },
    "kubernetes.kubeadm": inContainer,
    "guest.cloudConfig.write_files": [{ path: "/etc/apt/sources.list.d/kubeadm.list", content: packages }],
  };
}

export function kubeadmSettings(lab: Lab): Record<string, unknown> {
  // The size of the connection table is the host's to set.
  return { ...kubeadmNodeSettings(lab), "kubernetes.kubeadm.kubeProxy": { conntrack: { maxPerCore: 0 } } };
}
