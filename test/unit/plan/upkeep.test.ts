import { expect } from "chai";
import { planUpkeep } from "../../../components/plan/upkeep";

describe("a server that stands by for the API's address", () => {
  function workBeside(other: object) {
    const report = { hasJoined: true, apiAddress: "standby" };
    const first = { key: "server-0", name: "first", role: "server", isRunning: true };
    const machines = { "server-0": first, "server-1": { key: "server-1", name: "leaving", ...other } };
    const seen = { cluster: {}, machines, reports: { first: report } };
    const situation = { wanted: { hasApiAddress: true }, seen, progress: { tried: [] } };
    const parts = planUpkeep([{ node: first, machine: first, report, condition: "ready" }], {}, situation);
    return parts.flatMap(({ steps = [] }) => steps.map(({ work }) => work));
  }

  it("is left alone while a server that is to go may hold it", () =>
    expect(workBeside({ isRunning: true })).to.eql([]));

  it("has keepalived started again once that one is off", () =>
    expect(workBeside({ isRunning: false })).to.eql(["startKeepalived"]));
});
