import Ajv from "ajv";
import { expect } from "chai";
import { generatePrivateKey } from "sshpk";
import { load } from "js-yaml";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { generatedFiles } from "../../../cli/docs";
import { checkSettings } from "../../../components/resources/read-settings";
import { catalog } from "../../../components/settings/catalog";
import { KNOWN_LATER } from "../../../components/settings/fields";
import { describeProblem } from "../../../components/settings/problems";
import { API_TOKEN, londonA, root, settingsIn } from "../stack-file";

const read = (file: string) => readFileSync(join(root, file), "utf8");
const filesIn = (folder: string, pattern: RegExp) =>
  readdirSync(join(root, folder))
    .filter((name) => pattern.test(name))
    .map((name) => join(folder, name));

const isMap = (value: unknown) => typeof value === "object" && value !== null && !Array.isArray(value);

function merged(base: any, over: any): any {
  if (!isMap(base) || !isMap(over)) return over;
  return { ...base, ...Object.fromEntries(Object.keys(over).map((key) => [key, merged(base[key], over[key])])) };
}

/** A part of a stack file goes over london-a, less the sections that it replaces. */
function completed(part: any) {
  const base = londonA({ "proxmox.hosts": ["london-a", "london-b", "london-c"] });
  if (part.libvirt) delete base.proxmox;
  if (part.image) delete base.image;
  if (part.kubernetes?.join) delete base.controlPlane;
  if (part.kubernetes?.distribution === "kubeadm") base.kubernetes.version = "v1.34.3";
  if (part.proxmox?.ssh === false || part.guest?.privateKey) delete base.workerTemplate;
  // The pages set these on the command line.
  const knownHosts = `github.com ${generatePrivateKey("ed25519").toPublic().toString("ssh")}`;
  if (part.flux?.url.startsWith("git@")) base.flux = { secret: { privateKey: KNOWN_LATER, knownHosts } };
  const keys = { accessKey: KNOWN_LATER, secretKey: KNOWN_LATER };
  if (part.backup) base.backup = { s3: { bucket: "backups", ...keys }, password: KNOWN_LATER };
  if (part.copyFrom) base.copyFrom = { s3: keys, password: KNOWN_LATER };
  return merged(base, part);
}

/** Secrets and the user's own files are not in the repository, so their absence is no fault. */
function errorsIn(settings: any): string[] {
  const known = JSON.parse(JSON.stringify(settings), (_, value) => (value?.secure ? KNOWN_LATER : value));
  if (known.proxmox) known.proxmox = { apiToken: API_TOKEN, ...known.proxmox };
  return checkSettings(known, "example")
    .problems.filter(({ warning, fix }) => !warning && !/no such file|is not on PATH/.test(fix))
    .map(describeProblem);
}

describe("the documented settings", () => {
  let validate: Ajv.ValidateFunction;
  before(() => (validate = new Ajv().compile(JSON.parse(read("docs/stack.schema.json")))));

  it("are up to date", async () => {
    for (const [path, text] of Object.entries(await generatedFiles())) {
      expect(readFileSync(path, "utf8") === text, `${path} is stale: run \`npm run docs\``).to.equal(true);
    }
  });

  it("each have a description", () => {
    const bare = [...catalog()].filter(({ description }) => !description);
    expect(bare.map(({ path }) => path.join("."))).to.deep.equal([]);
  });

  it("have a JSON Schema that takes encrypted values and refuses wrong keys and shapes", () => {
    const proxmox = { endpoint: "pve", hosts: "pve", apiToken: { secure: "v1:abc" } };
    expect(validate({ encryptionsalt: "v1:abc", config: { "kubestead:proxmox": proxmox, "aws:region": "x" } })).to.be
      .true;
    expect(validate({ config: { "kubestead:proxmox": { ...proxmox, brigde: "vmbr0" } } })).to.be.false;
    expect(validate({ config: { "kubestead:controlplane": {} } })).to.be.false;
    expect(validate({ config: { "kubestead:workers": [] } })).to.be.false;
  });

  for (const file of ["Pulumi.london-a.yaml", ...filesIn("examples", /^Pulumi\..+\.yaml$/)]) {
    it(`accept ${file}`, () => {
      expect(errorsIn(settingsIn(read(file)))).to.deep.equal([]);
      expect(validate(load(read(file))), JSON.stringify(validate.errors)).to.be.true;
    });
  }

  for (const page of ["README.md", ...filesIn("docs", /\.md$/)]) {
    const blocks = [...read(page).matchAll(/^ *```ya?ml\n(.*?)^ *```/gms)].map(([, text]) => text!);
    for (const [index, text] of blocks.entries()) {
      if (!/^\s*kubestead:\w/m.test(text)) continue;
      it(`accept YAML block ${index + 1} of ${page}`, () => {
        expect(errorsIn(completed(settingsIn(text)))).to.deep.equal([]);
      });
    }
  }
});
