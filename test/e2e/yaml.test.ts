// Whatever text we write into YAML, its readers take for that text.
import { expect } from "chai";
import fc from "fast-check";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { yaml } from "../../cloudinit/yaml";
import { scratchDirectory } from "../lab";
import { kubectlPath } from "../lab/lab";
import { cachePath } from "../lab/paths";
import { must } from "../lab/process";

const PIECES = [
  ..."0123456789__..+-:eExXoObB T",
  "inf",
  "NaN",
  "2026-01-15",
  "12:30:45",
  "yes",
  "N",
  "off",
  "null",
  "~",
  "<<",
  "=",
];
const texts = fc.sample(fc.string({ unit: fc.constantFrom(...PIECES), minLength: 1, maxLength: 6 }), {
  seed: 4,
  numRuns: 30_000,
});
const written = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a" }, texts };

describe("text that looks like another type", () => {
  const file = join(scratchDirectory("yaml"), "texts.yaml");
  before(() => writeFileSync(file, yaml(written)));
  const misread = (json: string) => {
    const read = JSON.parse(json).texts;
    return [...new Set(texts.filter((text, index) => read[index] !== text))];
  };

  it("stays text for kubectl", () => {
    expect(misread(must(kubectlPath(), "label", "--local", "--filename", file, "--output=json", "a=b"))).to.eql([]);
  });

  it("stays text for cloud-init's Python", () => {
    const program = "import json, sys, yaml; print(json.dumps(yaml.safe_load(sys.stdin), default=repr))";
    const inImage = `chroot ${cachePath("images/base/root")} python3 -c '${program}' <${file}`;
    expect(misread(must("sh", "-c", inImage))).to.eql([]);
  });
});
