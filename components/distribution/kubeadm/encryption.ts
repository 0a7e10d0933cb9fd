// The key that encrypts Secrets in etcd, and so in every snapshot.
import type { Member, NodeFile } from "../contract";
import { hasOwnEncryption } from "../rules";
import { encryptionKey } from "./tokens";

/** Not under pki, which `kubeadm reset` empties. */
export const ENCRYPTION_FOLDER = "/etc/kubernetes/kubestead/encryption";

/** None for a cluster that was born without. */
export function encryptionFiles({ settings, birth, credentials }: Member): NodeFile[] {
  if (credentials.role !== "server" || !birth.encryptsSecrets || hasOwnEncryption(settings.kubernetes.serverConfig))
    return [];
  const keys = [{ name: "kubestead", secret: encryptionKey(credentials.serverSecret) }];
  const config = {
    apiVersion: "apiserver.config.k8s.io/v1",
    kind: "EncryptionConfiguration",
    // The second reads a snapshot that was never encrypted.
    resources: [{ resources: ["secrets"], providers: [{ secretbox: { keys } }, { identity: {} }] }],
  };
  return [{ path: `${ENCRYPTION_FOLDER}/config.json`, mode: "0600", content: JSON.stringify(config) }];
}
