import { expect } from "chai";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { run, scratchDirectory } from "../lab";

/** Runs a step behind an API that drops the first request with `dropped` in it. Gives the requests that it answered. */
async function requestsOf(library: string, step: string, dropped: string): Promise<string> {
  const script = `
    source components/shell/step.sh
    source components/${library}.sh
    NODE=web NODES=(web) ROLE=worker LABELS=() TAINTS=(new:NoSchedule) OBJECTS={} PEERS=() CORDONED=() MAY_BE_DEAD=1
    READY_TIMEOUT=5 DRAIN_TIMEOUT=5 applied=''
    exec 4>&1
    progress() { :; }
    kube() {
      if [[ $* == *"$DROP"* ]] && ! grep -q dropped "$CALLS"; then echo dropped >>"$CALLS" && return 1; fi
      echo "$*" >>"$CALLS"
      case $* in
        *io/keep*) echo true ;;
        *annotations*) echo web old ;;
        *'output name'* | *uid*) echo node/web ;;
      esac
    }
    ${step}`;
  const calls = join(scratchDirectory("requests"), "calls");
  writeFileSync(calls, "");
  const { code, stdout, stderr } = await run("bash", ["-c", script], { env: { DROP: dropped, CALLS: calls } });
  expect(code, stdout + stderr).to.equal(0);
  const requests = readFileSync(calls, "utf8");
  expect(requests).to.include("dropped\n");
  return requests.replace("dropped\n", "");
}

const steps = [
  [
    "node/admin",
    "label_nodes",
    ["io/labels", "label node web old-", "io/taints", "taint node web old-", "taint nodes", "apply"],
  ],
  ["node/drain", "drain_node", ["healthz", "unschedulable=false", "unschedulable}", "cordoned=true"]],
  ["node/drain", "uncordon_node", ["io/cordoned}", "uncordon", "cordoned-"]],
  ["node/drain", "deregister", ["readyz", "delete node"]],
  ["addons/addon", "delete_object apps Secret/kept", ["uid", "io/keep", "fluxcd"]],
] as const;

describe("a step whose API drops one request", () => {
  for (const [library, step, droppable] of steps) {
    it(`${step} does just what it would have done`, async () => {
      const lines = (requests: string) => [...new Set(requests.split("\n"))];
      const usual = lines(await requestsOf(library, `kube probe || true; ${step}`, "probe"));
      for (const dropped of droppable) expect(lines(await requestsOf(library, step, dropped)), dropped).to.eql(usual);
    });
  }
});
