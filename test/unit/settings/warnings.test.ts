import { expect } from "chai";
import { generateKeyPairSync } from "node:crypto";
import { parseKey } from "sshpk";
import { KEY1, warningsOf } from "./check";

type Edits = Record<string, unknown>;

const rsa = generateKeyPairSync("rsa", { modulusLength: 2048 }).publicKey.export({ type: "spki", format: "pem" });
const RSA_KEY = parseKey(rsa).toString("ssh");

const UNWISE: [message: string, unwise: Edits, cure: Edits][] = [
  ["RSA host key", { bastion: { host: "gate", hostKey: RSA_KEY } }, { bastion: { host: "gate", hostKey: KEY1 } }],
];

describe("unwise settings", () => {
  for (const [message, unwise, cure] of UNWISE) {
    it(`are accepted with a warning: ${message}`, () => {
      expect(warningsOf(unwise)).to.include(message);
      expect(warningsOf({ ...unwise, ...cure })).to.not.include(message);
    });
  }
});
