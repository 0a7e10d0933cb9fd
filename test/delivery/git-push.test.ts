import { expect } from "chai";
import { copyFileSync, cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { quote } from "shlex";
import { type Lab, projectRoot, run, scratchDirectory, type Stack, startLab } from "../lab";

const PROGRAM = ["Pulumi.yaml", "package.json", "tsconfig.json", "index.ts", "components", "cloudinit"];

describe("a push to a bare repository with the example's hook", () => {
  let lab: Lab;
  let stack: Stack;
  let clone: string;

  async function git(...args: string[]) {
    const identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
    const { code, stdout, stderr } = await run("git", ["-C", clone, ...identity, ...args], {
      env: { PATH: stack.env.PATH },
    });
    expect(code, stderr).to.equal(0);
    return stdout + stderr;
  }

  /** Commits the stack file as it is now, and returns what the hook printed. */
  async function push(message: string) {
    copyFileSync(join(stack.directory, "Pulumi.london-a.yaml"), join(clone, "Pulumi.london-a.yaml"));
    await git("add", "--all");
    await git("commit", "--message", message);
    const printed = await git("push", "origin", "main");
    // git reports success whatever a post-receive hook does.
    expect(printed)
      .to.include("Resources:")
      .and.not.match(/error:/);
    return printed;
  }

  async function readyNodes() {
    const { kubeconfig } = await stack.outputs<{ kubeconfig: string }>();
    return (await lab.kubectl(kubeconfig, "get", "nodes")).stdout.match(/^\S+(?= +Ready)/gm);
  }

  before(async () => {
    lab = await startLab();
    const general = { count: 0, address: "192.168.100.20" };
    stack = await lab.stack({ settings: { workers: { general }, workerTemplate: undefined } });

    const bare = scratchDirectory("bare");
    clone = scratchDirectory("clone");
    await git("init", "--bare", bare);
    await git("init", "--initial-branch", "main");
    await git("remote", "add", "origin", bare);
    for (const entry of PROGRAM) cpSync(join(projectRoot, entry), join(clone, entry), { recursive: true });
    copyFileSync(join(projectRoot, "examples/deploy-from-git/post-receive.sh"), join(bare, "hooks/post-receive"));

    // The lab reaches no registry, so the packages and the plugins are those that it has already.
    const { HOME, TSX_TSCONFIG_PATH, ...env } = stack.env;
    const variables = { ...env, STACK: "london-a", INSTALL: `ln -s ${join(projectRoot, "node_modules")} .` };
    const lines = Object.entries(variables).map(([name, value]) => `${name}=${quote(value!)}\n`);
    writeFileSync(join(bare, "deploy.env"), lines.join(""));
  });
  after(() => lab?.stop());

  it("brings the cluster up", async () => {
    await push("Add the cluster");
    expect(await readyNodes()).to.deep.equal(["london-a-server-0"]);
  });

  it("changes nothing for an unrelated commit", async () => {
    writeFileSync(join(clone, "notes.md"), "The rack is in the cellar.\n");
    const summary = (await push("Add notes")).split("Resources:")[1];
    expect(summary).to.match(/\d+ unchanged/);
    expect(summary).not.to.match(/created|updated|replaced|deleted/);
  });

  it("adds a worker for a raised count", async () => {
    stack.set("workers.general.count", 1);
    await push("Add a worker");
    expect(await readyNodes()).to.have.members(["london-a-server-0", "london-a-general-0"]);
  });
});
