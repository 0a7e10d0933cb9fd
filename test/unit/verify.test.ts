import { expect } from "chai";
import { certificates, etcd, nodes, snapshot } from "../../cli/verify/cluster";
import { longestPause } from "../../components/settings/schedule";
import { summaryOf } from "../../components/settings/summary";
import { accepted } from "./settings/check";

const HOUR = 3_600_000;
const summaryWith = (edits = {}) => summaryOf(accepted(edits), "v1.34.3+k3s1");
const fixed = [1, 2].map((number) => ({ name: `s${number}`, role: "server", address: `10.0.0.${number}` }));
const deployed = (kube: object): any => ({ summary: summaryWith(), kube, nodes: fixed, away: [] });

function node(name: string, status = "True", kubeletVersion = "v1.34.3+k3s1") {
  return { metadata: { name }, status: { conditions: [{ type: "Ready", status }], nodeInfo: { kubeletVersion } } };
}

describe("verify", () => {
  it("fails for a fixed node, and only warns for a clone", async () => {
    const verdict = (...items: object[]) => nodes(deployed({ get: async () => ({ items }) }));
    expect(await verdict(node("s1"), node("s2"))).to.include({ result: "ok" });
    expect(await verdict(node("s1", "Unknown"))).to.eql({ result: "FAIL", detail: "s1 is not Ready; s2 is missing" });
    expect(await verdict(node("s1"), node("s2"), node("clone", "True", "v1.33.4+k3s1"))).to.include({ result: "warn" });
  });

  it("only warns of a node whose host is out of service", async () => {
    const kube = { get: async () => ({ items: [node("s1"), node("s2", "Unknown")] }), send: async () => "ok" };
    const withAway = { ...deployed(kube), away: ["s2"] };
    expect(await nodes(withAway)).to.eql({ result: "warn", detail: "s2 is away" });
    expect(await etcd(withAway)).to.eql({ result: "warn", detail: "1 of 2 members healthy" });
  });

  it("names the server whose etcd is unwell", async () => {
    const send = async (_: string, url: string) => (url.includes("10.0.0.2") ? Promise.reject(new Error("500")) : "ok");
    expect(await etcd(deployed({ send }))).to.eql({ result: "FAIL", detail: "s2: 500" });
  });

  it("judges by the certificate that expires first", () => {
    const inDays = (days: number) => ({ validTo: new Date(Date.now() + (days * 24 + 1) * HOUR).toUTCString() });
    const result = (days: number) =>
      certificates(
        deployed({
          certificates: new Map([
            ["CA", inDays(3000)],
            ["leaf", inDays(days)],
          ]),
        }),
      ).result;
    expect([120, 119, 30, 29, -1].map(result)).to.eql(["ok", "warn", "warn", "FAIL", "FAIL"]);
  });

  it("counts only the snapshots in the bucket, when there is one", async () => {
    const summary = summaryWith({
      "controlPlane.backup.s3": { bucket: "backups", accessKey: "key", secretKey: "secret" },
    });
    const verdictOn = async (node?: string) => {
      const snapshots = async () => [{ node, createdAt: new Date().toISOString() }];
      const get = async () => ({ metadata: { creationTimestamp: "2020-01-01T00:00:00Z" } });
      return (await snapshot({ ...deployed({ get }), summary, snapshots })).result;
    };
    expect(await verdictOn()).to.equal("ok");
    expect(await verdictOn("s1")).to.equal("FAIL");
  });

  it("excuses a missing snapshot only in a young cluster", async () => {
    const result = async (hours: number) => {
      const metadata = { creationTimestamp: new Date(Date.now() - hours * HOUR).toISOString() };
      return (await snapshot({ ...deployed({ get: async () => ({ metadata }) }), snapshots: async () => [] })).result;
    };
    expect([await result(12), await result(14)]).to.eql(["warn", "FAIL"]);
  });

  it("bounds the pause of a schedule", () => {
    const hours = {
      "*/5 * * * *": 1,
      "0 */12 * * *": 12,
      "0 3 * * *": 24,
      "0 3 * * 1": 168,
      "@daily": 24,
      "@every 6h": 6,
    };
    for (const [schedule, pause] of Object.entries(hours))
      expect(longestPause(schedule), schedule).to.equal(pause * HOUR);
  });
});
