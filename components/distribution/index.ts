import type { Settings } from "../settings/schema";
import type { Distribution } from "./distribution";
import { k3s } from "./k3s";

const distributions: Record<Settings["kubernetes"]["distribution"], Distribution> = { k3s };

export function distributionOf(settings: Settings): Distribution {
  return distributions[settings.kubernetes.distribution];
}
