import { digest } from "../settings/digest";
import { OUR_RELEASES } from "../settings/rules/charts";
import type { Settings } from "../settings/schema";
import { type Addon, type KubeObject, onServers, privilegedNamespace } from "./addon";
import { fromPinned } from "./release";

const NAMESPACE = "csi-proxmox";
const AUTHORITY = "proxmox-ca";
const BACKUP_LABEL = "kubestead.io/backup";

/** How the plugin reaches Proxmox. */
export interface VolumeAccess {
  endpoint: string;
  /** `user@realm!name=secret`. */
  apiToken: string;
  /** The CA of the API's certificate, as PEM. Empty with `proxmox.insecure`. */
  authority: string;
  ownerId: number;
}

export function proxmoxCsi(settings: Settings, { endpoint, apiToken, authority, ownerId }: VolumeAccess): Addon {
  const { chart, backup } = settings.volumes!;
  const [id, secret] = apiToken.split("=");
  const cluster = { url: `${endpoint}/api2/json`, insecure: settings.proxmox!.insecure, region: settings.name };
  const config = {
    // The plugin's manual spells it controllerVMID, which the plugin ignores.
    features: { controllerVmID: ownerId },
    clusters: [{ ...cluster, token_id: id, token_secret: secret }],
  };
  const values = {
    storageClass: storageClasses(settings),
    ...onServers(settings),
    node: { tolerations: [{ operator: "Exists" }] },
    // It has no setting for a CA, and reads the system's folder as it starts.
    extraVolumes: [{ name: AUTHORITY, configMap: { name: AUTHORITY } }],
    extraVolumeMounts: [{ name: AUTHORITY, mountPath: "/etc/ssl/certs/proxmox.pem", subPath: "ca.pem" }],
    podAnnotations: { "kubestead.io/authority": digest(authority) },
  };
  const metadata = { namespace: NAMESPACE, name: AUTHORITY };
  const ofAuthority: KubeObject = { apiVersion: "v1", kind: "ConfigMap", metadata, data: { "ca.pem": authority } };
  const release = {
    name: OUR_RELEASES.volumes,
    namespace: NAMESPACE,
    ...fromPinned(chart, { config }),
    values,
    needs: [privilegedNamespace(NAMESPACE), ofAuthority],
    outdatedClasses: `${BACKUP_LABEL}=${!backup}`,
  };
  return { release, documents: [], proofs: [] };
}

/** Of several defaults Kubernetes takes the newest, so ours wins over k3s's local-path. */
function storageClasses({ volumes }: Settings): object[] {
  const backup = String(volumes!.backup);
  return volumes!.datastores.map((storage, index) => ({
    name: `proxmox-${storage.toLowerCase().replace(/[^a-z0-9]+/g, "-")}`,
    storage,
    labels: { [BACKUP_LABEL]: backup },
    annotations: { "storageclass.kubernetes.io/is-default-class": String(index === 0) },
    extraParameters: { backup },
  }));
}
