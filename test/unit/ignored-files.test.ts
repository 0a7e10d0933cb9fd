import { expect } from "chai";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "./stack-file";

describe(".gitignore", () => {
  it("has every name that a downloaded snapshot can open with", () => {
    const names = ["etcd-snapshot", "scheduled", "on-demand", "before-upgrade", "before-rebuild", "bucket-check"];
    expect(readFileSync(join(root, ".gitignore"), "utf8").split("\n")).to.include.members(names.map((it) => `${it}-*`));
  });
});
