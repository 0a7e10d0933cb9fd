import { createHash } from "node:crypto";
import type { Settings } from "../settings/schema";
import type { Distribution, Member } from "./contract";
import { k3s } from "./k3s";
import { kubeadm } from "./kubeadm";
import { kubeadmOnlyRules } from "./kubeadm/rules";

const distributions: Record<Settings["kubernetes"]["distribution"], Distribution> = {
  k3s: { ...k3s, rules: (settings) => [...k3s.rules(settings), ...kubeadmOnlyRules(settings)] },
  kubeadm,
};

export function distributionOf(settings: { kubernetes: Pick<Settings["kubernetes"], "distribution"> }): Distribution {
  return distributions[settings.kubernetes.distribution];
}

/** As observe.sh works it out from the files on the node. */
export function filesDigest(member: Member): string {
  const contents = distributionOf(member.settings)
    .files(member)
    .map(({ content }) => `${content}\0`);
  return createHash("sha256").update(contents.join("")).digest("hex");
}
