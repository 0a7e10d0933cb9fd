import { expect } from "chai";
import { kubestead, waitFor } from "../lab";
import { type Acme, NAME_SERVER, startAcme, UPDATE_KEY, ZONE } from "../lab/acme";
import { liveCluster, planIn, server } from "../life/live-cluster";
import { fetchOverHttps, SHOP } from "./shop";

const DOMAIN = `apps.${ZONE}`;
const RECORD = `*.${DOMAIN} A 192.168.100.240`;
const CERT_MANAGER = {
  chart: "oci://quay.io/jetstack/charts/cert-manager",
  version: "v1.21.3",
  values: { crds: { enabled: true } },
};

describe("https", () => {
  let acme: Acme;
  after(() => acme?.stop());
  const cluster = liveCluster({
    settings: {
      workerTemplate: undefined,
      loadBalancer: { addresses: "192.168.100.240" },
      "charts.shop": { ...SHOP, values: { ingress: { host: `shop.${DOMAIN}` } } },
      "charts.cert-manager": CERT_MANAGER,
    },
  });
  const fetchShop = (ca: string) => fetchOverHttps(`https://shop.${DOMAIN}/cgi-bin/orders`, RECORD, ca);
  const revisions = () => cluster.kubectl("get", "secrets", "-n=cert-manager", "-l=owner=helm", "-o=name");
  const certificate = (field: string) =>
    cluster.kubectl("get", "certificate", "-n=kube-system", "kubestead-wildcard", `-o=jsonpath={${field}}`);
  const verdict = async () => JSON.parse((await kubestead(cluster.stack, "verify", "--no-clone", "--json")).stdout);
  let ownCa: string;

  it("serves an Ingress that has no annotation from a CA of its own, and keeps the release of `charts`", async () => {
    const before = await revisions();
    const { text } = await cluster.up({ https: { domain: `*.${DOMAIN}` } });
    expect(text).to.include(RECORD).and.not.include("warning");
    expect(await revisions()).to.equal(before);
    ownCa = (await kubestead(cluster.stack, "ca")).stdout;
    expect((await fetchShop(ownCa)).stdout).to.include("hello");
    expect(JSON.stringify(await verdict())).to.include(`*.${DOMAIN} has 89 days left`);
    expect(await cluster.stack.state()).to.not.include("EC PRIVATE KEY");
  });

  it("has a CA that can vouch for no other name", async () => {
    const spec = {
      secretName: "bank",
      dnsNames: ["bank.example.com"],
      issuerRef: { kind: "ClusterIssuer", name: "kubestead" },
    };
    await cluster.apply({ apiVersion: "cert-manager.io/v1", kind: "Certificate", metadata: { name: "bank" }, spec });
    await cluster.kubectl("wait", "certificate/bank", "--for=condition=Ready");
    const check = "openssl verify -CAfile /var/lib/kubestead/https-trusted.pem 2>&1 || true";
    expect(
      await cluster.on(server(0), `k3s kubectl get secret bank -o 'jsonpath={.data.tls\\.crt}' | base64 -d | ${check}`),
    ).to.include("permitted subtree violation");
    await cluster.kubectl("delete", "certificate", "bank");
  });

  it("takes the release over, fails with the issuer's reason for a wrong key, and serves on meanwhile", async () => {
    acme = await startAcme();
    const rfc2136 = { ...UPDATE_KEY, secret: btoa("mistyped") };
    const text = await cluster.failingUp({
      "charts.cert-manager": undefined,
      "https.acme": { ...acme.account, rfc2136, resolvers: [NAME_SERVER] },
    });
    expect(text)
      .to.match(/failed while waiting for a certificate .*DNS update failed/)
      .and.not.include(rfc2136.secret);
    expect((await fetchShop(ownCa)).code).to.equal(0);
  });

  it("starts a new order at once for the right key", async () => {
    await cluster.up({ "https.acme.rfc2136.secret": UPDATE_KEY.secret });
    expect((await fetchShop(acme.root)).stdout).to.include("hello");
    expect((await cluster.stack.preview().orThrow()).changes).to.eql([]);
  });

  it("is renewed by cert-manager alone, and Traefik serves the new one", async () => {
    const serial = () =>
      cluster.on(
        server(0),
        `openssl s_client -connect 192.168.100.240:443 </dev/null 2>/dev/null | openssl x509 -noout -serial`,
      );
    const [first, from, to] = [
      await serial(),
      await certificate(".status.notBefore"),
      await certificate(".status.notAfter"),
    ];
    // So that the renewal falls due within seconds, and the one after it not as soon.
    const dueAfter = Date.now() + 10_000 - Date.parse(from);
    const renewBefore = `${Math.round((Date.parse(to) - Date.parse(from) - dueAfter) / 1000)}s`;
    await cluster.kubectl(
      "patch",
      "certificate",
      "-n=kube-system",
      "kubestead-wildcard",
      "--type=merge",
      `--patch={"spec": {"renewBefore": "${renewBefore}"}}`,
    );
    await waitFor("a renewal", async () => (await serial()) !== first, { timeoutMs: 180_000, intervalMs: 2000 });
    expect((await fetchShop(acme.root)).code).to.equal(0);
  });

  it("goes with its section", async () => {
    expect(planIn(await cluster.up({ https: undefined }))).to.eql(
      ["https", "cert-manager"].map((addon) => `delete from the cluster: the ${addon} add-on`),
    );
    expect(await cluster.kubectl("get", "certificates,tlsstores,clusterissuers", "-A", "-o=name")).to.equal("");
  });
});
