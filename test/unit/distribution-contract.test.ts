import { expect } from "chai";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { SHELL_FUNCTIONS } from "../../components/distribution/contract";
import { k3s } from "../../components/distribution/k3s";
import { kubeadm } from "../../components/distribution/kubeadm";
import { partsOf } from "../../components/shell/script";
import { root } from "./stack-file";

const textOf = (libraries: (string | undefined)[]) => libraries.flatMap((it) => (it ? partsOf(it) : [])).join("");
const definedIn = (...libraries: (string | undefined)[]) =>
  [...textOf(libraries).matchAll(/^(\w+)\(\) /gm)].map(([, name]) => name);

describe("the shell contract of a distribution", () => {
  for (const [name, { scripts }] of Object.entries({ k3s, kubeadm })) {
    it(`is met by ${name}`, () => {
      expect(definedIn(scripts.node, scripts.server)).to.include.members(SHELL_FUNCTIONS.node);
      expect(definedIn(scripts.admin)).to.include.members(SHELL_FUNCTIONS.admin);
    });
  }

  it("lists just the functions that the shared scripts and the command take from one", () => {
    const shared = ["guest", "rollout", "addons", "backup", "recovery"].flatMap((folder) =>
      readdirSync(join(root, "components", folder)).flatMap((file) =>
        file.endsWith(".sh") ? `${folder}/${file.slice(0, -3)}` : [],
      ),
    );
    const words = new Set((textOf(shared) + readFileSync(join(root, "cli/snapshot.ts"), "utf8")).match(/\w+/g));
    const offered = [k3s, kubeadm].flatMap(({ scripts }) => definedIn(...Object.values(scripts)));
    expect([...new Set(offered)].filter((name) => words.has(name))).to.have.members(
      Object.values(SHELL_FUNCTIONS).flat(),
    );
  });
});
