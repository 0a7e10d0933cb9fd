import { expect } from "chai";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { waitFor } from "./process";

/** Runs a script on a real terminal, whose echo is part of what is shown. It types each answer once its prompt is there. */
export async function atTerminal(
  script: string,
  options: { cwd: string; env: NodeJS.ProcessEnv },
  answers: [prompt: string, typed: string][],
): Promise<{ code: number; shown: string }> {
  const args = ["--quiet", "--return", "--command", script, "/dev/null"];
  const child = spawn("script", args, { cwd: options.cwd, env: { ...options.env, SHELL: "/bin/bash" } });
  const exited = once(child, "close");
  let [shown, answered] = ["", 0];
  child.stdout.setEncoding("utf8").on("data", (text: string) => (shown += text));
  try {
    for (const [prompt, typed] of answers) {
      const hasCome = (): boolean => shown.includes(prompt, answered) || child.exitCode !== null;
      await waitFor(prompt, hasCome, { intervalMs: 20, timeoutMs: 180_000 }).catch(() => {});
      expect(shown.slice(answered)).to.include(prompt);
      answered = shown.length;
      child.stdin.write(`${typed}\r`);
    }
    return { code: (await exited)[0] as number, shown };
  } finally {
    child.kill();
  }
}
