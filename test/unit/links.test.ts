import { expect } from "chai";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { globSync } from "tinyglobby";
import { root } from "./stack-file";

const read = (file: string) => readFileSync(join(root, file), "utf8");
const anchorsOf = (file: string) =>
  [...read(file).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

describe("the manual's links", () => {
  for (const page of globSync(["*.md", "docs/*.md"], { cwd: root }))
    it(`lead somewhere from ${page}`, () => {
      const dead = [...read(page).matchAll(/]\((?!https:)([^)#]*)#?([^)]*)\)/g)].filter(([, path, anchor]) => {
        const file = path ? join(dirname(page), path) : page;
        return !existsSync(join(root, file)) || (anchor !== "" && !anchorsOf(file).includes(anchor));
      });
      expect(dead.map(([link]) => link)).to.eql([]);
    });
});
