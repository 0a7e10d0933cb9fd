import type { PodAccess } from "../hypervisor/hypervisor";
import { CLASS_LABEL } from "../plan/read-observation";
import { OUR_RELEASES } from "../settings/our-releases";
import { kubeletFolders, storageClassOf } from "../settings/rules/volumes";
import type { Settings } from "../settings/schema";
import {
  type Addon,
  AUTHORITY_MOUNT,
  AUTHORITY_VOLUME,
  authorityAnnotations,
  authorityObject,
  onServers,
  privilegedNamespace,
} from "./addon";
import { fromPinned } from "./release";

const NAMESPACE = "csi-proxmox";

/** Stands for all that cannot change on a class. */
const EDITION_LABEL = "kubestead.io/edition";

export function proxmoxCsi(settings: Settings, { endpoint, apiToken, authority }: PodAccess, ownerId: number): Addon {
  const { chart, backup, reclaimPolicy, datastores } = settings.volumes!;
  const [id, secret] = apiToken.split("=");
  const cluster = { url: `${endpoint}/api2/json`, insecure: settings.proxmox!.insecure, region: settings.name };
  const config = {
    // The plugin's manual spells it controllerVMID, which the plugin ignores.
    features: { controllerVmID: ownerId },
    clusters: [{ ...cluster, token_id: id, token_secret: secret }],
  };
  const edition = `${backup}-${reclaimPolicy}`;
  const values = {
    storageClass: datastores.map((storage, index) => ({
      name: storageClassOf(storage),
      storage,
      reclaimPolicy,
      labels: { [CLASS_LABEL]: String(backup), [EDITION_LABEL]: edition },
      // Of several defaults Kubernetes takes the newest, so ours wins over k3s's local-path.
      annotations: { "storageclass.kubernetes.io/is-default-class": String(index === 0) },
      extraParameters: { backup: String(backup) },
    })),
    // It has to detach the volumes of a lone server's pods while that server is drained.
    ...onServers(settings, "node.kubernetes.io/unschedulable:NoSchedule"),
    node: { tolerations: [{ operator: "Exists" }], kubeletDir: kubeletFolders(settings)[0] },
    extraVolumes: [AUTHORITY_VOLUME],
    extraVolumeMounts: [AUTHORITY_MOUNT],
    podAnnotations: authorityAnnotations(authority),
  };
  const release = {
    name: OUR_RELEASES.volumes,
    namespace: NAMESPACE,
    ...fromPinned(chart, { config }),
    values,
    needs: [privilegedNamespace(NAMESPACE), authorityObject(NAMESPACE, authority)],
    // Its job has the token.
    isBootstrap: true,
  };
  const variables = {
    OUTDATED_CLASSES: `${CLASS_LABEL},${EDITION_LABEL}!=${edition}`,
    CLASSES: datastores.map(storageClassOf),
  };
  return { release, documents: [], proofs: [], step: { name: "apply_volumes", library: "proxmox-csi", variables } };
}
