import { expect } from "chai";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { userChart } from "../../../components/addons/charts";
import { metallb } from "../../../components/addons/metallb";
import { secretsInValues } from "../../../components/addons/secrets";
import { distributionOf } from "../../../components/distribution";
import { inInstallOrder } from "../../../components/settings/charts";
import { planMachines } from "../../../components/settings/plan";
import { FIRST_OWNER_ID, volumeOwnerOf } from "../../../components/settings/volumes";
import { accepted, errorsOf, UUID } from "./check";

/** Twelve lines that stand for 10 to the power of 12 values. */
const NESTED_ALIASES = Array.from(
  { length: 12 },
  (_, at) =>
    `k${at}: &k${at} [${Array(10)
      .fill(at ? `*k${at - 1}` : "x")
      .join()}]`,
).join("\n");

const SHOP = { repo: "https://charts.example", chart: "shop", version: "1.0.0" };
const shop = (more: object) => ({ "charts.shop": { ...SHOP, ...more } });
const range = (addresses: unknown) => ({ "loadBalancer.addresses": addresses });
const volumes = { "volumes.datastores": "local-lvm" };

describe("the settings of a service", () => {
  const folder = mkdtempSync(join(tmpdir(), "charts-"));
  const file = (name: string, content: string | Buffer) => (
    writeFileSync(join(folder, name), content),
    join(folder, name)
  );
  after(() => rmSync(folder, { recursive: true }));

  const refusals: [edits: Record<string, unknown>, message: string][] = [
    [shop({ version: undefined }), "charts.shop.version: give an exact version"],
    [shop({ version: "^1.2" }), "a range would upgrade it unasked"],
    [shop({ repo: undefined }), "charts.shop.repo: give the repository's address"],
    [shop({ chart: "oci://registry.example/shop" }), "chart says where it is already"],
    [shop({ repo: undefined, chart: "oci://registry.example/shop:1.0.0" }), "leave the tag out"],
    [shop({ repo: `https://me:${UUID}@charts.example` }), "move the user and the password to login"],
    [shop({ repo: undefined, chart: "./missing.tgz" }), "./missing.tgz: no such file can be read"],
    [shop({ repo: undefined, chart: file("text.tgz", "text") }), "is no archive"],
    [shop({ repo: undefined, chart: file("large.tgz", Buffer.alloc(800_000)) }), "the limit for that file is 700 KiB"],
    [shop({ valuesFile: file("wide.yaml", Buffer.from("a: 1", "utf16le")) }), "it is not UTF-8"],
    [shop({ values: "./values.yaml" }), "the path of a file goes under valuesFile"],
    [shop({ values: `a: 1\nb: [${UUID}\nc: }` }), "line 3 cannot be read as YAML: missed comma"],
    [shop({ values: NESTED_ALIASES }), "the aliases (*name) in this stack's files stand for more than 32 MiB"],
    [shop({ values: "a: &a [*a]" }), "it is nested more than 90 levels deep"],
    [{ manifests: file("nested.yaml", NESTED_ALIASES) }, "nested.yaml: the aliases"],
    [{ manifests: file("large.yaml", Buffer.alloc(2 ** 26 + 1)) }, "the limit for that file is 65536 KiB"],
    [shop({ after: "db" }), "there is no such chart"],
    [{ ...shop({ after: "db" }), "charts.db": { ...SHOP, after: "shop" } }, "in a circle"],
    [{ ...shop({ after: "db", bootstrap: true }), "charts.db": SHOP }, "set bootstrap there too"],
    [{ "charts.traefik": SHOP }, "unless kubernetes.serverConfig.disable lists traefik"],
    [{ "charts.metallb": SHOP, ...range("192.168.100.240") }, "loadBalancer has a release of that name"],
    [range("192.168.101.1-192.168.101.9"), "it leaves the usable part of the subnet"],
    [range("192.168.100.255"), "it leaves the usable part of the subnet"],
    [range("192.168.100.0/29"), "it covers 192.168.100.1, which is the gateway"],
    [range("192.168.100.8-192.168.100.12"), "the address of london-a-server-0"],
    [{ ...range("192.168.100.9"), "kubernetes.apiAddress": "192.168.100.9/24" }, "which is kubernetes.apiAddress"],
    [range("192.168.100.250-192.168.100.240"), "it runs backwards"],
    [range("192.168.100.240/24"), "that covers all of 192.168.100.0/24"],
    [range(["192.168.100.240/29", "192.168.100.244"]), "it overlaps 192.168.100.240/29"],
    [{ ...volumes, "workerTemplate.vmId": FIRST_OWNER_ID - 1 }, "kept for the owners of volumes"],
    [{ ...volumes, "volumes.ownerId": 9999 }, "from 900000000"],
    [{ ...volumes, "controlPlane.labels": { "topology.kubernetes.io/zone": "a" } }, "leave that to kubestead"],
  ];
  for (const [edits, message] of refusals)
    it(`refuse with "${message}"`, () =>
      void expect(errorsOf(edits).join("\n")).to.include(message).and.not.include(UUID));

  it("take a range as people write it", () => {
    const pool = (addresses: unknown) =>
      (metallb(accepted(range(addresses))).documents[0].objects[0].spec as any).addresses;
    for (const text of [
      "192.168.100.248-192.168.100.254",
      " 192.168.100.248 – 192.168.100.254 ",
      "192.168.100.248-254",
      "192.168.100.248/29",
    ])
      for (const given of [text, [text]]) expect(pool(given), text).to.eql(["192.168.100.248-192.168.100.254"]);
    for (const between of [" ", ", ", "\n"])
      expect(pool(`192.168.100.30 - 192.168.100.31${between}192.168.100.40`)).to.eql([
        "192.168.100.30-192.168.100.31",
        "192.168.100.40-192.168.100.40",
      ]);
  });

  it("add servicelb to what the user has disabled", () => {
    for (const disable of ["traefik", ["traefik"], "traefik, servicelb"]) {
      const settings = accepted({ ...range("192.168.100.240"), "kubernetes.serverConfig": { disable } });
      const credentials = { role: "server" as const, serverSecret: "a", agentSecret: "b" };
      const [config] = distributionOf(settings).files({
        settings,
        machine: planMachines(settings).servers[0],
        credentials,
      });
      expect(config.content).to.include("disable:\n  - traefik\n  - servicelb\netcd");
    }
  });

  it("find a chart as people name it", () => {
    const sourceOf = (more: object) => userChart("shop", accepted(shop(more)).charts.shop).release!.source;
    expect(sourceOf({ repo: "https://charts.example/index.yaml", chart: "example/shop" })).to.eql(SHOP);
    expect(sourceOf({ repo: "oci://registry.example/charts/" })).to.eql({
      chart: "oci://registry.example/charts/shop",
      version: "1.0.0",
    });
  });

  it("put each chart after those that it names", () => {
    const { charts } = accepted({ charts: { a: { ...SHOP, after: "c" }, b: SHOP, c: { ...SHOP, after: "b" } } });
    expect(inInstallOrder(charts)).to.eql(["b", "c", "a"]);
  });

  it("blank every value that may be a secret, as text and in base64", () => {
    const values = { url: "postgres://a:b@db", auth: { pin: 1234 }, mode: "fast", hosts: ["first line\nsecond line"] };
    const secrets = secretsInValues(userChart("shop", accepted(shop({ values })).charts.shop).release!);
    expect(secrets)
      .to.include.members(["postgres://a:b@db", "1234", btoa("1234"), "second line"])
      .and.not.include("fast");
  });

  it("give each cluster an owner of volumes that no machine can be", () => {
    const owners = [
      ["a", "00000000"],
      ["b", "00000000"],
      ["a", "00000001"],
    ].map(([name, id]) => volumeOwnerOf(accepted({ ...volumes, name }), id));
    expect(new Set(owners).size).to.equal(3);
    for (const owner of owners) expect(owner).to.be.within(FIRST_OWNER_ID, 999_999_999);
  });
});
