import { expect } from "chai";
import { readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { preProcessFile } from "typescript";
import { root } from "./stack-file";

function importsOf(file: string): string[] {
  return preProcessFile(readFileSync(file, "utf8"))
    .importedFiles.filter(({ fileName }) => fileName.startsWith("."))
    .map(({ fileName }) => require.resolve(join(file, "..", fileName)));
}

describe("the library's imports", () => {
  it("form no cycle, not even of types", () => {
    const cycles: string[] = [];
    const done = new Set<string>();
    const visit = (file: string, trail: string[]) => {
      if (trail.includes(file))
        cycles.push([...trail.slice(trail.indexOf(file)), file].map((it) => relative(root, it)).join(" > "));
      else if (!done.has(file)) for (const next of importsOf(file)) visit(next, [...trail, file]);
      done.add(file);
    };
    visit(join(root, "index.ts"), []);
    expect(done.size).to.be.above(50);
    expect(cycles).to.eql([]);
  });
});
