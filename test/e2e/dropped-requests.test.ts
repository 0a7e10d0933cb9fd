import { expect } from "chai";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { run, scratchDirectory } from "../lab";

/** Runs a step behind an API that drops the first request with `dropped` in it. Gives the requests that it answered. */
async function requestsOf(step: string, dropped: string): Promise<string> {
  const script = `
    for library in shell/step guest/admin guest/drain addons/addon addons/attachments; do source "components/$library.sh"; done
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
  ["label_nodes", ["io/labels", "label node web old-", "io/taints", "taint node web old-", "taint nodes", "apply"]],
  ["drain_node", ["healthz", "metadata.name!=", "unschedulable}", "cordoned=true"]],
  ["uncordon_node", ["io/cordoned}", "uncordon", "cordoned-"]],
  ["deregister", ["readyz", "delete node"]],
  ["delete_object apps Secret/kept", ["uid", "io/keep", "fluxcd"]],
] as const;

describe("a step whose API drops one request", () => {
  for (const [step, droppable] of steps) {
    it(`${step} does just what it would have done`, async () => {
      const lines = (requests: string) => [...new Set(requests.split("\n"))];
      const usual = lines(await requestsOf(`kube probe || true; ${step}`, "probe"));
      for (const dropped of droppable) expect(lines(await requestsOf(step, dropped)), dropped).to.eql(usual);
    });
  }
});
