import { spawn } from "node:child_process";
import type { CommandInputs, Start } from "./process";

interface LocalInputs extends CommandInputs {
  interpreter?: string[];
  dir?: string;
}

export const startLocal: Start<LocalInputs> = (script, inputs, previous, { signal }) => {
  const [program = "/bin/sh", ...args] = inputs.interpreter?.length ? inputs.interpreter : ["/bin/sh", "-c"];
  const child = spawn(program, [...args, script], {
    cwd: inputs.dir,
    env: { ...process.env, ...inputs.environment, ...previous },
    signal,
    killSignal: "SIGKILL",
  });
  const failure = new Promise<string | undefined>((resolve) => {
    child.on("error", (error) => resolve(error.message));
    child.on("close", (code, killedBy) => {
      resolve(code === 0 ? undefined : killedBy ? `signal: ${killedBy}` : `exit status ${code}`);
    });
  });
  return Promise.resolve({ stdin: child.stdin, stdout: child.stdout, stderr: child.stderr, failure });
};
