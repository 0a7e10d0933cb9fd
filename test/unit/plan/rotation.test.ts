import { expect } from "chai";
import { SERVER_TOKEN } from "../../../components/plan/credentials";
import { planRotation } from "../../../components/plan/rotation";

const VERSION = "v1.34.6+k3s1";
const NEW = { generation: 1, digest: "new" };

/** Each server is healthy, and has the new token and the old CA, unless it says otherwise. */
function planFor(wanted: object, rotations: object, ...servers: object[]) {
  const nodes = servers.map(({ restart = [], isApiReady = true, ...own }: any, ordinal) => {
    const credentials = { clientCas: ["old"], serverToken: "new", hasSecretsKey: true, ...own };
    return {
      node: { key: `s${ordinal}`, name: `s${ordinal}`, role: "server" },
      machine: { isUnprovisioned: false },
      report: { hasJoined: true, isApiReady, installed: { version: VERSION }, credentials },
      condition: "ready",
      restart,
    };
  });
  const { steps = [], refusals = [] } = planRotation(nodes, {
    wanted: { version: VERSION, credentials: wanted, nodes: nodes.map(({ node }) => node) },
    seen: {
      cluster: { rotations, nodes: [] },
      reports: Object.fromEntries(nodes.map(({ node, report }) => [node.name, report])),
    },
  });
  return {
    next: steps.map(({ name, rotation }) => [rotation.of, rotation.pass, name].filter(Boolean).join(" ")),
    refusals,
  };
}

describe("the plan of a rotation", () => {
  const both = { serverToken: NEW, clientCa: NEW };
  const oldToken = { serverToken: "old", restart: [SERVER_TOKEN] };
  const keyIsDue = { "server-token": "1 new", "secrets-key": "due" };

  it("takes the token first, since saving it would undo a CA that waits", () =>
    expect(planFor(both, {}, oldToken, oldToken).next).to.eql(["serverToken s0"]));

  it("lets no server with the old token save a key or a CA", () => {
    const owesRestart = { restartsFor: SERVER_TOKEN, restart: [SERVER_TOKEN] };
    expect(planFor(both, keyIsDue, owesRestart, oldToken).next).to.eql([]);
    expect(planFor(both, keyIsDue, {}, oldToken).next).to.eql(["secretsKey s0"]);
  });

  it("begins a pass only once every node has taken up the last", () => {
    const [trusts, noted] = [{ clientCas: ["old", "new"] }, { "client-ca": "1 new 1" }];
    expect(planFor({ clientCa: NEW }, noted, trusts, {}).next).to.eql([]);
    expect(planFor({ clientCa: NEW }, noted, trusts, trusts).next).to.eql(["clientCa 2 s0"]);
  });

  it("is refused beside a server that is unwell, and for a number that was taken back", () => {
    const unwell = planFor({ clientCa: NEW }, {}, {}, { isApiReady: false });
    expect([unwell.next, unwell.refusals.join()]).to.satisfy(
      ([next, why]) => !next.length && why.includes("s1 is not"),
    );
    expect(planFor({}, { "client-ca": "1 new 3" }, {}).refusals.join()).to.include("only goes forward");
  });
});
