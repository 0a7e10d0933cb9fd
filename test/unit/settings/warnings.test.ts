import { expect } from "chai";
import { generateKeyPairSync } from "node:crypto";
import { parseKey } from "sshpk";
import { KEY1, warningsOf } from "./check";

type Edits = Record<string, unknown>;

const rsa = generateKeyPairSync("rsa", { modulusLength: 2048 }).publicKey.export({ type: "spki", format: "pem" });
const RSA_KEY = parseKey(rsa).toString("ssh");
const autoscaler = { maxNodes: 2 };
const s3 = { bucket: "backups", accessKey: "key", secretKey: "secret" };
const named = (kind: string, name: string, namespace?: string) => [
  { apiVersion: "v1", kind, metadata: { name, namespace } },
];

const UNWISE: [message: string, unwise: Edits, cure: Edits][] = [
  ["deletes a full clone", { autoscaler, "workers.general.count": 1 }, { "workers.general.count": 0 }],
  [
    "remove workers.general, or give those workers the label",
    { autoscaler, "workers.general.count": 1 },
    { "workers.general.labels": { "node-role.kubernetes.io/master": "true" } },
  ],
  ["a local-path volume", { autoscaler }, { "kubernetes.serverConfig.disable": ["traefik", "local-storage"] }],
  ["lost when the clone is removed", { autoscaler }, { "workerTemplate.taints": ["burst=true:NoSchedule"] }],
  [
    "every cluster in one folder",
    { "controlPlane.backup.s3": s3 },
    { "controlPlane.backup.s3": { ...s3, folder: "a" } },
  ],
  ["RSA host key", { bastion: { host: "gate", hostKey: RSA_KEY } }, { bastion: { host: "gate", hostKey: KEY1 } }],
  [
    "kubestead applies ConfigMap/kubestead",
    { manifests: named("ConfigMap", "kubestead", "kube-system") },
    { manifests: named("ConfigMap", "kubestead") },
  ],
  [
    "applies Namespace/kproximate for autoscaler",
    { autoscaler, manifests: named("Namespace", "kproximate") },
    { autoscaler: undefined },
  ],
];

describe("unwise settings", () => {
  for (const [message, unwise, cure] of UNWISE) {
    it(`are accepted with a warning: ${message}`, () => {
      expect(warningsOf(unwise)).to.include(message);
      expect(warningsOf({ ...unwise, ...cure })).to.not.include(message);
    });
  }
});
