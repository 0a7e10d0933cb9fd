// The timer's choice of when a server renews. Real certificates run out in test/life/certificates.test.ts.
import { expect } from "chai";
import { execFileSync } from "node:child_process";
import { bashScript } from "../../components/shell/script";

/** What the timer does, on a clock that only sleeping moves. */
function eventsOf({ daysLeft, secondsUnready }: { daysLeft: number; secondsUnready: number }) {
  const server = `
    exec 4>&1
    unset SECONDS; SECONDS=0
    sleep() { SECONDS=$((SECONDS + 10)); }
    progress() { :; }
    needs_renewal() { true; }
    state_of_certificates() { echo "due $((EPOCHSECONDS + ${daysLeft} * 86400))"; }
    renew_now() { result renews; }
    kube() {
      ((SECONDS >= ${secondsUnready})) || return
      case $1 in create) result 'takes the turn' ;; delete) result 'gives it back' ;; esac
    }
    renew_in_turn`;
  const input = bashScript(["shell/step", "guest/renewal"], {}, server);
  return execFileSync("bash", { input, encoding: "utf8" }).split("\n").filter(Boolean);
}

describe("a server whose certificates are due", () => {
  for (const daysLeft of [100, 3])
    it(`takes its turn with ${daysLeft} days left, although its API is not ready for a moment`, () => {
      expect(eventsOf({ daysLeft, secondsUnready: 30 })).to.eql(["takes the turn", "renews", "gives it back"]);
    });

  it("leaves them while its API stays down", () => {
    expect(eventsOf({ daysLeft: 100, secondsUnready: 3600 })).to.eql([]);
  });

  it("renews them without a turn in their last week, if its API stays down", () => {
    expect(eventsOf({ daysLeft: 3, secondsUnready: 3600 })).to.eql(["renews"]);
  });
});
