import { S3_SECRET } from "./kubernetes";
import type { Settings } from "./schema";

/** As much of the settings as the command needs. It holds no secret. */
export interface Summary {
  name: string;
  distribution: Settings["kubernetes"]["distribution"];
  /** As a kubelet reports it. */
  release: string;
  readySeconds: number;
  backup?: { schedule: string; hasBucket: boolean };
  pool?: string;
  clonesJoin: boolean;
  hasAutoscaler: boolean;
}

export function hasBucket({ controlPlane, kubernetes }: Settings): boolean {
  return controlPlane?.backup.s3 !== undefined || S3_SECRET in kubernetes.serverConfig;
}

export function summaryOf(settings: Settings, release: string): Summary {
  const { name, kubernetes, timeouts, controlPlane, proxmox, workerTemplate, autoscaler } = settings;
  return {
    name,
    distribution: kubernetes.distribution,
    release,
    readySeconds: timeouts.ready,
    backup: controlPlane && { schedule: controlPlane.backup.schedule, hasBucket: hasBucket(settings) },
    pool: proxmox?.pool,
    clonesJoin: workerTemplate?.join ?? false,
    hasAutoscaler: autoscaler !== undefined,
  };
}
