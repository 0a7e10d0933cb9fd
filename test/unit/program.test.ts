import * as pulumi from "@pulumi/pulumi";
import { expect } from "chai";
import { load } from "js-yaml";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { variablesOf } from "../../components/rollout/inputs";
import { deployCluster, type Deployment, deployProgram, failureOf, londonA, mockPassword, NODE_TOKEN } from "./mocks";
import { HASH, UUID } from "./settings/check";

const SNIPPET = "cluster-template-snippet-london-a";
const PINNED = join(__dirname, "resources.txt");

const guest = {
  commands: ["echo role: worker: yes # note", `printf '%s\\n' "$HOME" '*' > /root/é`],
  afterJoin: ["  # indented\n\n\techo `id` \\\n"],
  passwordHash: HASH,
  files: [{ path: "/etc/demo/config.toml", content: `[plugins."a.b"]\n  key = '$1 $&'\nEOF\n` }],
};

/** What bash reads into a variable from one of our scripts. Without its last line, a script does nothing. */
function variable(script: string, name: string): string[] {
  const input = `${script.replace(/.*\n$/, "")}printf '%s\\0' "\${${name}[@]}"\n`;
  return execFileSync("bash", ["-s"], { input, encoding: "utf8" }).split("\0").slice(0, -1);
}

function firstBootScript(deployment: Deployment): string {
  return (load(deployment.named(SNIPPET).inputs.sourceRaw.data) as any).write_files.at(-1).content;
}

describe("the program, with three servers, a pool and a template", () => {
  let made: Deployment;
  before(async function () {
    this.timeout("2m");
    const servers = { "controlPlane.count": 3, "kubernetes.apiAddress": "192.168.100.9" };
    made = await deployProgram(londonA({ ...servers, "workers.general.count": 1, guest }));
  });

  it("puts the very token that the command printed into the template's snippet, as a secret", () => {
    expect(made.outputs.nodeToken).to.equal(NODE_TOKEN);
    expect(firstBootScript(made)).to.include(`token: ${NODE_TOKEN}`);
    expect(made.named(SNIPPET).secrets).to.include("sourceRaw");
    expect(made.named(SNIPPET).dependsOn).to.include("cluster-server-bootstrap");
  });

  it("gives clones that snippet as vendor data, readable by root alone", () => {
    const { fileMode, sourceRaw } = made.named(SNIPPET).inputs;
    const { template, initialization } = made.named("cluster-template-9001").inputs;
    expect({ template, fileMode }).to.deep.equal({ template: true, fileMode: "0600" });
    expect(initialization.vendorDataFileId).to.equal(`local:snippets/${sourceRaw.fileName}`);
  });

  it("shows the server token to servers alone", () => {
    const secret = mockPassword("cluster-server-server-secret");
    expect(made.outputs.serverToken).to.match(new RegExp(`::server:${secret}$`));
    const holders = made.resources.filter(({ inputs }) => JSON.stringify(inputs).includes(secret));
    expect(holders.map(({ name }) => name)).to.eql(["cluster-rollout", "cluster-server-bootstrap"]);
    const { inputs } = made.named("cluster-rollout");
    const { logins, variables, ...shared } = inputs;
    const told = Object.keys(logins).filter((node) => variablesOf(inputs as never, node).includes(secret));
    expect(told).to.eql([0, 1, 2].map((ordinal) => `london-a-server-${ordinal}`));
    expect(JSON.stringify(shared)).to.not.include(secret);
  });

  it("stores only a pointer to each dynamic provider, since Pulumi writes all of state at each step", () => {
    const larger = (bytes: number) => made.resources.filter((one) => one.providerBytes > bytes).map(({ name }) => name);
    expect(larger(0)).to.include("cluster-rollout");
    expect(larger(1024)).to.eql([]);
  });

  it("keeps every secret out of plain inputs and outputs", () => {
    const passwords = made.ofType("RandomPassword").map(({ name }) => mockPassword(name));
    const inputs = made.resources.map((resource) => ({ ...resource, values: resource.inputs }));
    for (const { name, values, secrets } of [
      ...inputs,
      { name: "outputs", values: made.outputs, secrets: made.secretOutputs },
    ]) {
      const plain = JSON.stringify(Object.entries(values).filter(([key]) => !secrets.includes(key)));
      for (const secret of [NODE_TOKEN, UUID, HASH, "private key cluster", ...passwords]) {
        expect(plain, name).not.to.include(secret);
      }
    }
    expect(made.secretOutputs).to.have.members(["kubeconfig", "nodeToken", "serverToken", "sshPrivateKey"]);
  });

  it("keeps each resource's type, name and parent", () => {
    const list = made.resources.map(({ type, name, parent }) => `${parent}/${name} ${type}\n`).sort();
    if (process.env.UPDATE_PINNED) writeFileSync(PINNED, list.join(""));
    const hint = "a rename replaces live resources; after adding one, run `UPDATE_PINNED=1 npm test`";
    expect(list.join(""), hint).to.equal(readFileSync(PINNED, "utf8"));
  });

  it("deletes a VM before it replaces it, and protects the first server", () => {
    const vms = made.ofType("VmLegacy");
    expect(vms.map(({ deleteBeforeReplace }) => deleteBeforeReplace)).to.deep.equal(Array(5).fill(true));
    expect(vms.filter(({ protect }) => protect).map(({ name }) => name)).to.deep.equal(["cluster-server-0"]);
  });

  it("lets no edit of the image or of cloud-init touch a live node", () => {
    for (const { name, inputs, ignoreChanges } of made.ofType("VmLegacy").filter(({ inputs }) => !inputs.template)) {
      expect(ignoreChanges, name).to.include.members(["disks", "initialization", "clone", "nodeName"]);
      expect(inputs.rebootAfterUpdate, name).to.equal(false);
    }
  });

  it("makes no VM before the ledger and the id check have agreed", () => {
    const before = (name: string, seen = new Set<string>()): Set<string> => {
      const direct = made.resources.filter((resource) => resource.name === name).flatMap(({ dependsOn }) => dependsOn);
      for (const next of direct) if (!seen.has(next)) before(next, seen.add(next));
      return seen;
    };
    for (const { name } of made.ofType("VmLegacy")) {
      expect([...before(name)], name).to.include.members(["cluster-ledger", "cluster-ids"]);
    }
  });

  it("holds the token command still, and lets a snippet outlive its edits", () => {
    expect(made.named("cluster-server-bootstrap").ignoreChanges).to.include.members(["connection", "create", "stdin"]);
    expect(made.named(SNIPPET).retainOnDelete).to.equal(true);
  });

  it("lets the provider delete no file, since it would fail on a dead host", () => {
    for (const { name, retainOnDelete } of [...made.ofType("FileLegacy"), ...made.ofType("File")])
      expect(retainOnDelete, name).to.equal(true);
  });

  it("lets the provider delete no node, and has a guard beside each", () => {
    for (const { name, retainOnDelete } of made.ofType("VmLegacy").filter(({ inputs }) => !inputs.template)) {
      expect(retainOnDelete, name).to.equal(true);
      expect(made.named(`${name}-guard`)).to.include({ deletedWith: "cluster-teardown" });
    }
  });

  it("runs every script from a secret stdin, on a pinned host, with secret output", () => {
    expect(made.ofType("remote:Command")).not.to.be.empty;
    for (const { name, inputs, secrets, additionalSecretOutputs } of made.ofType("remote:Command")) {
      expect(secrets, name).to.include("stdin");
      expect(additionalSecretOutputs, name).to.include("stdout");
      expect(inputs.connection.hostKey, name).to.match(/^ssh-ed25519 cluster-.*-host-key/);
      expect(inputs.addPreviousOutputInEnv, name).to.equal(false);
    }
  });

  it("hands the user's text to a fixed node and to a clone byte for byte", () => {
    const variables = variablesOf(made.named("cluster-rollout").inputs as never, "london-a-general-0");
    for (const script of [`${variables}run_step join\n`, firstBootScript(made)]) {
      expect(variable(script, "COMMANDS")).to.deep.equal(guest.commands);
      expect(variable(script, "AFTER_JOIN")).to.deep.equal(guest.afterJoin);
      expect(variable(script, "PASSWORD_HASH")).to.deep.equal([HASH]);
      expect(variable(script, "GUEST_FILES")).to.include(guest.files[0]!.content);
    }
  });
});

describe("the program", () => {
  it("lifts the protection when the user consents", async () => {
    const made = await deployProgram(londonA({ "controlPlane.protect": false }));
    expect(made.resources.filter(({ protect }) => protect)).to.deep.equal([]);
  });

  it("reports all wrong settings at once, with path, value and fix, and no stack trace", async () => {
    const edits = { "controlPlane.memroy": 1, "controlPlane.address": "10.0.0.1", "guest.passwordHash": "hunter2" };
    const error = await failureOf(deployProgram(londonA({ ...edits, "workerTemplate.memory": 4 })));
    expect(pulumi.RunError.isInstance(error)).to.equal(true);
    expect(error.message.split("\n")).to.have.members([
      "These settings need mending:",
      "  - guest.passwordHash: that is not a password hash; make one with `openssl passwd -6`, and keep it from the shell with '…'",
      "  - controlPlane.memroy: unknown key; did you mean memory?",
      "  - workerTemplate.memory is 4: 4 MiB cannot run a node: a bare number is MiB; did you mean 4G?",
      '  - controlPlane.address is "10.0.0.1": it is outside the usable part of the subnet; give an address in 192.168.100.0/24',
    ]);
  });

  it("explains what `pulumi config set` stores without --path", async () => {
    const config = { ...londonA(), "controlPlane.cores": 4, guest: "{user: ops}" };
    const { message } = await failureOf(deployProgram(config));
    expect(message).to.include("controlPlane.cores: unknown key; nest it in the file, or set it with `pulumi config");
    expect(message).to.include("guest: give a map, whose keys are user,");
  });

  it("warns, and goes on, about a server on DHCP", async () => {
    const { warnings, outputs } = await deployProgram(londonA({ "controlPlane.address": "dhcp" }));
    expect(warnings.join()).to.include("reserve its lease");
    expect(outputs.apiEndpoint).to.equal(`https://${outputs.nodes[0].address}:6443`);
  });
});

describe("secrets given as outputs", () => {
  const later = (value: unknown) => pulumi.output(Promise.resolve(value));

  it("make the resources that plain ones make", async () => {
    const secrets = (wrap: (text: string) => unknown) =>
      londonA({
        "proxmox.apiToken": { id: "ci@pve!up", secret: wrap(`${UUID}\n`) },
        "proxmox.ssh.password": wrap("hunter2"),
        "guest.passwordHash": wrap(HASH),
        "guest.files": [{ path: "/etc/a", content: wrap(" a\n") }],
      });
    const { resources } = await deployCluster(secrets(String));
    expect((await deployCluster(secrets(later))).resources).to.deep.equal(resources);
  });

  it("are checked once known, and not shown", async () => {
    const { message } = await failureOf(deployCluster(londonA({ "guest.passwordHash": later("hunter2") })));
    expect(message).to.include("guest.passwordHash: that is not a password hash").and.not.include("hunter2");
  });

  it("are the only settings that may be outputs", async () => {
    const edits = {
      "controlPlane.cores": later(2),
      "controlPlane.labels": { a: later("b") },
      "guest.sshKeys": [later("")],
      "guest.cloudConfig": { timezone: later("UTC") },
      "proxmox.hosts": later(["london-a"]),
      network: later({}),
    };
    const { message } = await failureOf(deployCluster(londonA(edits)));
    for (const path of Object.keys(edits)) expect(message).to.include(`${path}: only secrets may be Pulumi outputs`);
  });
});
