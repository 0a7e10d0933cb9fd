// A node restarts only for a setting that restartDigests lists. One that is missing there would never take effect.
import { expect } from "chai";
import { distributionOf } from "../../components/distribution";
import { ANY_BIRTH } from "../../components/distribution/contract";
import { restartDigests } from "../../components/guest/digests";
import { fixedNodes, planMachines } from "../../components/settings/plan";
import { accepted } from "./settings/check";

/** The version is compared by itself, and the others cannot change on a live node. */
const OTHERWISE = ["name", "kubernetes.version", "kubernetes.podCidr", "kubernetes.serviceCidr"];

/** The settings that `work` reads, down to a section's keys. */
function settingsReadBy(settings: object, work: (watched: any) => unknown): string[] {
  const read = new Set<string>();
  const watch = (object: object, prefix: string): object =>
    new Proxy(object, {
      get(target: any, key: string) {
        const isSection = !prefix && typeof target[key] === "object";
        if (!isSection) read.add(prefix + key);
        return isSection ? watch(target[key], `${key}.`) : target[key];
      },
      // A copy of a section reads all of it, and is watched no further.
      ownKeys: () => [],
    });
  work(watch(settings, ""));
  return [...read];
}

describe("the settings that reach a node's files", () => {
  for (const distribution of ["k3s", "kubeadm"]) {
    const settings = accepted({
      "kubernetes.distribution": distribution,
      "kubernetes.version": "v1.36.4",
      "workers.general": { address: "192.168.100.20" },
    });
    for (const machine of fixedNodes(planMachines(settings))) {
      it(`are all compared, for a ${distribution} ${machine.role}`, () => {
        const secrets = { serverSecret: "a", agentSecret: "b", endpoint: "c", nodeToken: "d" };
        const credentials: any = { role: machine.role, ...secrets };
        const rendered = settingsReadBy(settings, (watched) =>
          distributionOf(settings).files({ settings: watched, machine, credentials, birth: ANY_BIRTH }),
        );
        const compared = Object.keys(restartDigests(settings, machine));
        expect(rendered).to.include("kubernetes.registries");
        expect(
          rendered.filter((path) => !OTHERWISE.includes(path) && !compared.includes(path.split(".").at(-1)!)),
        ).to.eql([]);
      });
    }
  }
});
