import { expect } from "chai";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { run, scratchDirectory } from "../lab";

// One Ready node with a label and a taint to lose, behind an API that drops the first request of the kind in $DROP.
const script = `
  source cloudinit/scripts/step.sh
  source cloudinit/scripts/settle.sh
  NODES=(web) LABELS=() TAINTS=(new:NoSchedule) OBJECTS={} VERSION=v1 READY_TIMEOUT=5
  progress() { :; }
  kube() {
    if [[ $* == *"$DROP"* ]] && ! grep -q dropped "$CALLS"; then echo dropped >>"$CALLS" && return 1; fi
    echo "$*" >>"$CALLS"
    case $* in
      *kubeletVersion*) echo web True v1 ;;
      *annotations*) echo web old ;;
    esac
  }
  settle`;

describe("a group's last step", () => {
  const requests = ["io/labels", "label node web old-", "io/taints", "taint node web old-", "taint nodes", "apply"];

  for (const dropped of requests) {
    it(`finishes when the API drops the request with "${dropped}"`, async () => {
      const calls = join(scratchDirectory("settle"), "calls");
      writeFileSync(calls, "");
      const { code, stdout, stderr } = await run("bash", ["-c", script], { env: { DROP: dropped, CALLS: calls } });
      expect(code, stdout + stderr).to.equal(0);
      for (const call of ["dropped", ...requests]) expect(readFileSync(calls, "utf8")).to.include(call);
    });
  }
});
