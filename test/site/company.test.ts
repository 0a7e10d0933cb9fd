import { expect } from "chai";
import { load } from "js-yaml";
import { generateKeyPairSync } from "node:crypto";
import { Cluster } from "../addons/helm";
import { kubestead, waitFor } from "../lab";
import { leaksIn, ProcessWatch } from "../lab/leaks";
import { gateway } from "../lab/network";
import { cachePath } from "../lab/paths";
import { type Proxy, proxyLogin, startProxy } from "../lab/proxy";
import { flavours, k3s } from "../life/distributions";
import { liveCluster, planIn, server, SERVERS } from "../life/live-cluster";
import { askInside, SHOP } from "../service/shop";
import { ISSUER, type Issuer, startIssuer } from "./issuer";

const VIEW = { role: "view", namespaces: ["default"] };

for (const flavour of flavours) {
  describe(`${flavour.name}: a site with a proxy, a private CA and sign-on`, () => {
    const cluster = liveCluster({
      flavour,
      deployed: false,
      settings: {
        ...(flavour === k3s && { "kubernetes.serverConfig.disable": "traefik" }),
        "guest.commands": ["curl --fail --silent https://mirror.lab:8443/keys >/root/keys"],
        "charts.shop": SHOP,
        "flux.url": "https://git.example.com/lab.git",
        "kubernetes.oidc": { issuer: ISSUER, clientId: "kubernetes", roles: { support: VIEW, ops: "cluster-admin" } },
      },
    });
    let [proxy, issuer] = [] as unknown as [Proxy, Issuer];
    let kubeconfig: string;
    before(async () => ([proxy, issuer] = await Promise.all([startProxy(), startIssuer()])));
    after(() => Promise.all([proxy?.stop(), issuer?.stop()]));

    const asked = async (token: string, ...args: string[]) => {
      const { stdout, stderr } = await cluster.lab.kubectl(kubeconfig, `--token=${token}`, ...args);
      return stdout + stderr;
    };
    const may = async (groups: string[], ...what: string[]) =>
      (await asked(issuer.token({ groups }), "auth", "can-i", ...what)).startsWith("yes");

    it("points at the setting when the proxy is set up by hand", async () => {
      const files = [{ path: "/etc/environment", content: `http_proxy=${proxy.url}\n` }];
      const text = await cluster.failingUp({ "guest.files": files, "timeouts.ready": "20s" });
      expect(text)
        .to.include("set proxy.http")
        .and.match(/failed while .* the setting proxy/);
      cluster.edit({ "guest.files": undefined, "timeouts.ready": undefined });
    });

    it("comes up, with a clone, a chart and Flux, all through the proxy, whose password stays secret", async () => {
      const { stack, lab } = cluster;
      stack.setSecret("proxy.password", proxyLogin.password);
      cluster.edit({
        "proxy.http": proxy.url,
        "proxy.username": proxyLogin.username,
        "guest.trustedCas": [issuer.ca, cachePath("helm/certificate/mirror.pem")],
        "kubernetes.oidc.ca": issuer.caFile,
      });
      const processes = new ProcessWatch();
      const running = stack.up("--skip-preview").orThrow();
      const readAdmin = async () => cluster.on(server(0), `cat ${flavour.adminKubeconfig}`);
      const flux = waitFor("the cluster", () => readAdmin().catch(() => ""), {
        timeoutMs: 900_000,
        intervalMs: 3000,
      }).then((text) => new Cluster(lab, text.replace("127.0.0.1", SERVERS[0])).installFlux());
      const [{ text }] = await Promise.all([running, flux]);
      await cluster.witness();
      await cluster.cloneJoins("clone");
      expect(await askInside(cluster, "shop")).to.equal("hello:");

      expect([...new Set(lab.mirror.requests.map(({ from }) => from))]).to.eql([gateway]);
      expect(proxy.requests().join("\n"))
        .to.include("GET http://mirror.lab/apt/")
        .and.include("CONNECT mirror.lab:8443")
        .and.include("CONNECT mirror.lab:443")
        .and.not.match(/192\.168\.100\.|10\.4[23]\./);
      for (const name of [server(0), "clone"])
        expect(await cluster.on(name, "cat /root/keys")).to.equal(issuer.files["/keys"]);
      const inFlux = await cluster.kubectl("get", "pods,gitrepositories", "-n=flux-system", "-o=json");
      expect(inFlux).to.include("HTTPS_PROXY").and.include('"secretRef"');
      const logs = await cluster.on(server(0), "cat /var/log/kubestead/*");
      const seen = [text, await stack.state(), processes.stop(), logs, inFlux].join();
      expect(leaksIn(seen, { password: proxyLogin.password })).to.eql([]);
      await lab.proxmox.deleteByHand(lab.proxmox.vm("clone").id);
      await cluster.kubectl("delete", "node", "clone");
    });

    it("gives a signed token its group's role, and no more", async () => {
      const { stdout } = await cluster.stack.pulumi("stack", "output", "oidcKubeconfig").orThrow();
      kubeconfig = (await kubestead(cluster.stack, "kubeconfig", "--oidc", "--output=-")).stdout;
      expect(load(kubeconfig)).to.eql(load(stdout));
      expect(kubeconfig)
        .to.include("oidc-login")
        .and.not.match(/client-key|token:/);

      await waitFor("the API server to trust the issuer", () => may(["ops"], "delete", "nodes"));
      expect([await may(["support"], "list", "pods"), await may(["support"], "get", "secrets")]).to.eql([true, false]);
      expect(await may(["support"], "list", "pods", "-n=kube-system")).to.equal(false);
      expect(await may(["system:masters", "strangers"], "list", "pods")).to.equal(false);
      const forged = issuer.token({ groups: ["ops"] }, generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey);
      for (const token of [forged, issuer.token({ groups: ["ops"], aud: "other" })])
        expect(await asked(token, "get", "--raw", "/api")).to.include("You must be logged in");
      const anonymous =
        "curl --insecure --silent --output /dev/null --write-out '%{http_code}' https://127.0.0.1:6443/version";
      if (flavour === k3s) expect(await cluster.on(server(0), anonymous)).to.equal("401");
    });

    it("takes a role away with no restart", async () => {
      expect(planIn(await cluster.up({ "kubernetes.oidc.roles": { ops: VIEW } }))).to.eql([]);
      expect([await may(["ops"], "delete", "nodes"), await may(["support"], "list", "pods")]).to.eql([false, false]);
    });

    it("lets the admin in whatever the issuer is", async () => {
      const plan = planIn(await cluster.up({ "kubernetes.oidc.issuer": `${ISSUER}/wrong` }));
      expect(plan.join()).to.match(/^drain and restart: london-a-server-0 \(oidc/);
      expect(await may(["ops"], "list", "pods")).to.equal(false);
    });

    it("loses the proxy, the CA and the roles when they are taken back", async () => {
      proxy.openFirewall();
      const edit = { proxy: undefined, "guest.trustedCas": undefined, "guest.commands": undefined, flux: undefined };
      const plan = planIn(await cluster.up({ ...edit, "kubernetes.oidc": undefined })).join("\n");
      expect(plan).to.include("proxy, trustedCas").and.include("the roles of kubernetes.oidc");
      expect(await cluster.kubectl("get", "clusterrolebindings", "-o=name")).to.not.include("oidc");
      const left = `grep -rls ${proxyLogin.password} /etc /proc/$(pgrep -xo containerd)/environ; curl -s https://mirror.lab:8443/keys; true`;
      expect(await cluster.on(server(0), left)).to.equal("");
    });
  });
}
