// `pvesh` on a host: it passes its arguments to the double's API, as root@pam.
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";

const METHODS: Record<string, string> = { get: "GET", create: "POST", set: "PUT", delete: "DELETE" };

const SCRIPT = `#!/bin/sh
answer=$(printf '%s\\0' "$@" | curl --silent --fail-with-body --unix-socket /run/pvesh --data-binary @- http://pvesh/) ||
  { echo "$answer" >&2 && exit 255; }
printf '%s' "$answer"
`;

type Call = (method: string, path: string, parameters: Record<string, string>) => Promise<unknown>;

async function answer(call: Call, [verb = "", path = "", ...options]: string[]): Promise<string> {
  const pairs = options.flatMap((name, index) => (index % 2 ? [] : [[name.replace(/^--?/, ""), options[index + 1]]]));
  const { "output-format": format, ...parameters } = Object.fromEntries(pairs);
  if (!METHODS[verb]) throw new Error(`ERROR: unknown command 'pvesh ${verb}'`);
  if (format !== "json") throw new Error("this double prints only JSON");
  const data = await call(METHODS[verb], path, parameters);
  return data === undefined || data === null ? "" : JSON.stringify(data);
}

/** For the host whose files are under `root`. Gives the function that stops it. */
export async function servePvesh(root: string, call: Call): Promise<() => unknown> {
  mkdirSync(join(root, "usr/local/sbin"), { recursive: true });
  writeFileSync(join(root, "usr/local/sbin/pvesh"), SCRIPT, { mode: 0o755 });
  const server = createServer((request, response) => {
    void text(request)
      .then((body) => answer(call, body.split("\0").slice(0, -1)))
      .then(
        (printed) => response.end(printed),
        ({ message }: Error) => response.writeHead(500).end(message),
      );
  });
  await once(server.listen(join(root, "run/pvesh")), "listening");
  return () => once(server.close(), "close");
}
