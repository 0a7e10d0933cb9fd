// A double of the tls plugin's PrivateKey, for ED25519 alone.
import { createHash, generateKeyPairSync } from "node:crypto";
import { parsePrivateKey } from "sshpk";
import { serveProvider } from "./provider";
import { type Properties, reveal, secret } from "./values";

function check(inputs: Properties): Properties {
  const { algorithm } = reveal<{ algorithm?: string }>(inputs);
  if (algorithm !== "ED25519") throw new Error(`the lab's tls plugin makes only ED25519 keys, not ${algorithm}`);
  return { ecdsaCurve: "P224", rsaBits: 2048, ...inputs };
}

function generate(): { id: string; outputs: Properties } {
  const pem = generateKeyPairSync("ed25519", {
    publicKeyEncoding: { type: "spki", format: "pem" },
    privateKeyEncoding: { type: "pkcs8", format: "pem" },
  });
  const key = parsePrivateKey(pem.privateKey, "pem");
  key.comment = "";
  return {
    id: createHash("sha1").update(pem.publicKey).digest("hex"),
    outputs: {
      privateKeyOpenssh: secret(key.toString("openssh")),
      privateKeyPem: secret(pem.privateKey),
      privateKeyPemPkcs8: secret(pem.privateKey),
      publicKeyOpenssh: `ssh-ed25519 ${key.toPublic().toBuffer("rfc4253").toString("base64")}\n`,
      publicKeyPem: pem.publicKey,
      publicKeyFingerprintMd5: key.fingerprint("md5").toString(),
      publicKeyFingerprintSha256: key.fingerprint("sha256").toString(),
    },
  };
}

serveProvider("5.6.1", {
  "tls:index/privateKey:PrivateKey": {
    computed: [
      ...["privateKeyOpenssh", "privateKeyPem", "privateKeyPemPkcs8"],
      ...["publicKeyOpenssh", "publicKeyPem", "publicKeyFingerprintMd5", "publicKeyFingerprintSha256"],
    ],
    check,
    bridged: true,
    replacedBy: () => true,
    create: () => Promise.resolve(generate()),
  },
});
