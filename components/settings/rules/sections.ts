import { allGiven, allGroups, imagesInUse } from "../group-settings";
import { kubeletMaySet } from "../labels-and-taints";
import type { Problem } from "../problems";
import type { Settings } from "../schema";

const NO_KUBEADM_ROTATION =
  "kubeadm has one CA for logins and servers, which every token and pod pins, and no way to replace it; " +
  "make a new cluster with copyFrom";

/** Which sections are needed, and which exclude each other. */
export function* sectionRules(settings: Settings): Iterable<Problem> {
  const { proxmox, libvirt, workerTemplate } = settings;
  if (!proxmox && !libvirt) {
    const fix = "this section is required: give at least endpoint and hosts, or libvirt in its place";
    yield { path: "proxmox", reads: ["libvirt"], fix };
  }
  if (proxmox && libvirt) yield { path: "libvirt", fix: "give this or proxmox, not both" };

  yield* imageRules(settings);

  if (settings.bastion?.hostKey.startsWith("ssh-rsa ")) {
    const fix =
      "Pulumi asks for an RSA host key with SHA-1, which a recent sshd refuses; give the bastion's ed25519 key";
    yield { path: "bastion.hostKey", warning: true, fix };
  }

  for (const label of Object.keys(workerTemplate?.labels ?? {}).filter((key) => !kubeletMaySet(key))) {
    const fix = "a clone labels itself, and Kubernetes forbids it this label; use a prefix of your own";
    yield { path: "workerTemplate.labels", value: label, fix };
  }
  yield* clusterRules(settings);
}

function* imageRules(settings: Settings): Iterable<Problem> {
  const groups = allGroups(settings);
  const isSharedUnused = groups.length > 0 && groups.every(([, group]) => group.image);
  for (const [path, { url, file, template, checksum }] of allGiven(settings, "image")) {
    const count = [url, file, template].filter((source) => source !== undefined).length;
    if (count > 1 || (count === 0 && !(path === "image" && isSharedUnused)))
      yield { path, fix: "give exactly one of url, file and template" };
    if (checksum && !url)
      yield { path: `${path}.checksum`, reads: [`${path}.url`], fix: `it checks ${path}.url; remove it` };
  }
  const plain = imagesInUse(settings).find(([, image]) => !image.template)?.[0];
  if (settings.guest.privateKey && plain)
    yield { path: "guest.privateKey", reads: [plain], fix: "only an image.template can hold a key already; remove it" };
}

function isPlainTemplate({ controlPlane, workers, workerTemplate }: Settings): boolean {
  return workerTemplate?.join === false && !controlPlane && Object.keys(workers).length === 0;
}

function* clusterRules(settings: Settings): Iterable<Problem> {
  const { kubernetes, controlPlane } = settings;
  if (isPlainTemplate(settings)) return;

  if (!kubernetes.version) {
    const fix = "this setting is required: name a release such as v1.36.4+k3s1";
    yield { path: "kubernetes.version", reads: ["workerTemplate.join"], fix };
  }
  if (!controlPlane && !kubernetes.join) {
    const fix = "this section is required, unless kubernetes.join names a cluster that exists";
    yield { path: "controlPlane", reads: ["kubernetes.join", "workerTemplate.join"], fix };
  }
  if (controlPlane && kubernetes.join) yield { path: "kubernetes.join", fix: "give this or controlPlane, not both" };

  if (settings.rotate.sshKey > 0 && settings.guest.privateKey) {
    yield { path: "rotate.sshKey", fix: "kubestead logs in with guest.privateKey, which is yours to rotate" };
  }
  for (const counter of (["kubeconfig", "serverToken"] as const).filter((it) => settings.rotate[it] > 0)) {
    if (!controlPlane) yield { path: `rotate.${counter}`, fix: "the servers hold that, so raise it in their stack" };
    else if (kubernetes.distribution === "kubeadm") yield { path: `rotate.${counter}`, fix: NO_KUBEADM_ROTATION };
  }
  if (settings.rotate.agentToken > 0 && kubernetes.join) {
    yield { path: "rotate.agentToken", fix: "the token is not this stack's; edit kubernetes.join.token instead" };
  }
}
