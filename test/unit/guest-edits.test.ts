import { expect } from "chai";
import { load } from "js-yaml";
import { firstBootConfig } from "../../cloudinit/cloud-config";
import { inPlaceDigests, restartDigests } from "../../components/guest/digests";
import { cloneScript, type DesiredNode } from "../../components/guest/scripts";
import { parseSettings } from "../../components/settings/parse";
import { planMachines } from "../../components/settings/plan";

function wanted(edit: { guest?: object; kubernetes?: object }): DesiredNode {
  const guest = { files: [{ path: "/etc/a", content: "a" }], ...edit.guest };
  const kubernetes = { version: "v1.36.4", ...edit.kubernetes };
  const { settings, problems } = parseSettings({ guest, kubernetes, workers: { general: {} } }, "demo", []);
  expect(problems).to.eql([]);
  const credentials = { role: "worker", endpoint: "https://192.168.100.10:6443", nodeToken: "token" } as const;
  const machine = planMachines(settings).pools.general![0]!;
  return { settings, machine, credentials, keys: settings.guest.sshKeys, certificatePeriod: 0 };
}

describe("an edit of one customisation alone", () => {
  const edits = {
    passwordHash: { guest: { passwordHash: `$6$a1b2c3d4$${"a".repeat(86)}` } },
    packages: { guest: { packages: ["jq"] } },
    "a file's content": { guest: { files: [{ path: "/etc/a", content: "a\n" }] } },
    "a file's mode": { guest: { files: [{ path: "/etc/a", content: "a", mode: "0600" }] } },
    "a file's owner": { guest: { files: [{ path: "/etc/a", content: "a", owner: "ops" }] } },
    "the last file's removal": { guest: { files: [] } },
    commands: { guest: { commands: ["true"] } },
    afterJoin: { guest: { afterJoin: ["true"] } },
    securityUpdates: { guest: { securityUpdates: false } },
    registries: { kubernetes: { registries: { mirrors: { "docker.io": { endpoint: ["mirror.example.com"] } } } } },
  };

  for (const [what, edit] of Object.entries(edits)) {
    it(`is noticed by fixed nodes and by the template: ${what}`, () => {
      const digestsOf = ({ settings, machine }: DesiredNode) =>
        [inPlaceDigests, restartDigests].map((it) => it(settings, machine));
      expect(digestsOf(wanted(edit))).to.not.eql(digestsOf(wanted({})));
      expect(cloneScript(wanted(edit))).to.not.equal(cloneScript(wanted({})));
    });
  }
});

describe("guest.cloudConfig", () => {
  const birth = { hostKey: { privateKey: "private", publicKey: "public" }, needsAgent: true };

  for (const packages of [["jq"], "jq"]) {
    it(`adds to our lists, given ${JSON.stringify(packages)}`, () => {
      expect(load(firstBootConfig(birth, { packages }))).to.deep.include({ packages: ["qemu-guest-agent", "jq"] });
    });
  }
});
