import { expect } from "chai";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Cluster } from "../addons/helm";
import { scratchDirectory, waitFor } from "../lab";
import { leaksIn, ProcessWatch } from "../lab/leaks";
import { mirrorLogin } from "../lab/mirror";
import { cachePath } from "../lab/paths";
import { flavours, k3s } from "../life/distributions";
import { liveCluster, planIn, says, server } from "../life/live-cluster";
import { answerAt, askInside, SHOP, volumesOn, WITH_LOGINS } from "./shop";

const PASSWORD = "the-shop's-own-password";

/** The lab's chart refuses this one, and quotes it. */
const WELL_KNOWN = "correct-horse-battery";

for (const flavour of flavours) {
  describe(`${flavour.name}: charts`, () => {
    const withoutNetwork =
      flavour === k3s
        ? {
            "kubernetes.serverConfig": { "flannel-backend": "none", disable: "traefik" },
            "charts.network.values.folder": "/var/lib/rancher/k3s/agent/etc/cni/net.d",
          }
        : { "kubernetes.kubeadm.podNetwork": "none" };
    const cluster = liveCluster({
      flavour,
      proxmox: WITH_LOGINS,
      deployed: false,
      settings: {
        workerTemplate: undefined,
        "charts.network": { chart: cachePath("helm/repository/network-1.0.0.tgz"), bootstrap: true },
        "charts.shop": { ...SHOP, repo: "https://mirror.lab/private", login: { username: mirrorLogin.username } },
        ...withoutNetwork,
      },
    });
    const revisions = (release: string) =>
      cluster.kubectl("get", "secrets", "-A", `-l=owner=helm,name=${release}`, "-o=jsonpath={..labels.status}");

    it("come up in one `up`, the pod network first, from a private repository and with secret values", async () => {
      const { stack } = cluster;
      stack.setSecret("charts.shop.login.password", mirrorLogin.password);
      stack.setSecret("charts.shop.values.password", PASSWORD);
      const processes = new ProcessWatch();
      const { text } = await stack.up("--skip-preview").orThrow();
      await cluster.witness();
      await cluster.expectWhole();
      expect(await askInside(cluster, "shop")).to.equal("hello:");
      expect(await revisions("network")).to.equal("deployed");
      expect(atob(await cluster.kubectl("get", "secret", "-n=shop", "shop", "-o=jsonpath={.data.password}"))).to.equal(
        PASSWORD,
      );

      const inCluster = await cluster.kubectl("get", "helmcharts,configmaps,jobs,pods,events", "-A", "-o=json");
      const logs = await cluster.on(server(0), "cat /var/log/kubestead/*");
      const seen = [text, await stack.state(), processes.stop(), inCluster, logs].join();
      expect(leaksIn(seen, { PASSWORD, login: mirrorLogin.password })).to.eql([]);
    });

    it("quote Helm's reason for a misspelt name and for a refused value, but no secret, and serve on", async () => {
      expect(await cluster.failingUp({ "charts.shop.chart": "shpo" })).to.match(
        /chart-shop: failed while running Helm: Error: .*"shpo".* not found/,
      );
      const text = await cluster.failingUp({ "charts.shop.chart": "shop", "charts.shop.values.password": WELL_KNOWN });
      expect(text).to.include("the password [secret] is too well known").and.not.include(WELL_KNOWN);
      expect(await askInside(cluster, "shop")).to.equal("hello:");
    });

    it("fail when a workload is not available, and can be taken back", async () => {
      const edit = { "charts.shop.values": { image: "lab/no:1" }, "timeouts.ready": "40s" };
      expect(await cluster.failingUp(edit))
        .to.include("chart-shop: failed while waiting for its workloads")
        .and.match(/ErrImagePull|ImagePullBackOff/);
      await cluster.up({ "charts.shop.values": undefined, "timeouts.ready": undefined });
      expect(await askInside(cluster, "shop")).to.equal("hello:");
    });

    it("go in their order, from a registry with a login and with two values files, through a killed run", async () => {
      const valuesFile = join(scratchDirectory("values"), "till.yaml");
      writeFileSync(valuesFile, "\uFEFFgreeting: first\r\npersistence: {enabled: true, mounted: false}\r\n");
      writeFileSync(`${valuesFile}.later`, "greeting: welcome\n");
      cluster.edit({
        "charts.till": { chart: "oci://mirror.lab/private/shop", version: "1.0.0", login: mirrorLogin },
        "charts.till.valuesFile": [valuesFile, `${valuesFile}.later`],
        "charts.shop.after": "till",
        "charts.shop.values.greeting": "hi",
      });
      await cluster.killedUp(says("chart-till: running Helm"));
      expect(await askInside(cluster, "shop")).to.equal("hello:");
      await cluster.up();
      expect([await askInside(cluster, "till"), await askInside(cluster, "shop")]).to.eql(["welcome:", "hi:"]);
    });

    it("refuse another namespace, and leave their claims when they go", async () => {
      expect(await cluster.failingUp({ "charts.till.namespace": "web" }, [])).to.include(
        "charts.till.namespace would go from till to web",
      );
      const claim = () => cluster.kubectl("get", "pvc/till", "-n=till", "-o=jsonpath={.metadata.uid}");
      const before = await claim();
      expect(planIn(await cluster.up({ "charts.till": undefined, "charts.shop.after": undefined }))).to.eql([
        "delete from the cluster: the chart till, but not its volume claims, which stay unused: till/till",
      ]);
      expect([await claim(), await revisions("till")]).to.eql([before, ""]);
      expect(await cluster.kubectl("get", "deployments,helmcharts,secrets", "-A", "-o=name")).to.not.include("till");
    });

    // The other tests have these on k3s.
    if (flavour === k3s) return;

    it("bring every add-on of ours, and leave the server's label as it was", async () => {
      const helm = new Cluster(cluster.lab, cluster.outputs.kubeconfig);
      const edit = {
        "flux.url": "https://git.example.com/lab.git",
        autoscaler: { maxNodes: 1 },
        "workerTemplate.vmId": 9001,
        "loadBalancer.addresses": "192.168.100.240",
        volumes: { datastores: "local-lvm", reclaimPolicy: "Delete" },
        "charts.shop.values.persistence.enabled": true,
      };
      await Promise.all([cluster.up(edit), helm.installFlux()]);
      expect([await revisions("flux"), await revisions("kproximate")]).to.eql(["deployed", "deployed"]);
      await cluster.kubectl("patch", "service/shop", "-n=shop", '--patch={"spec": {"type": "LoadBalancer"}}');
      expect(await answerAt("192.168.100.240")).to.equal("hi:");
      expect(volumesOn(cluster, server(0))).to.have.keys("scsi1");
      const { labels } = (await cluster.nodes())[server(0)].metadata;
      expect(labels["node-role.kubernetes.io/control-plane"]).to.equal("");
    });

    it("lose MetalLB, and then the CSI plugin and its login once the last claim has gone", async () => {
      const { proxmox } = cluster.lab;
      expect(planIn(await cluster.up({ loadBalancer: undefined, "charts.shop": undefined }))).to.eql([
        "delete from the cluster: the chart shop, but not its volume claims, which stay unused: shop/shop",
        "delete from the cluster: the load-balancer add-on",
        "delete from the cluster: the address 192.168.100.240, which the Service shop/shop has",
      ]);
      await cluster.kubectl("delete", "pvc/shop", "-n=shop");
      await waitFor("its volume to go", async () => !(await cluster.kubectl("get", "pv", "-o=name")), {
        intervalMs: 1000,
      });
      await cluster.up({ volumes: undefined });
      expect(await cluster.kubectl("get", "namespaces,storageclasses", "-o=name")).to.not.match(/metallb|proxmox/);
      expect([...proxmox.volumes(), ...proxmox.access.users.keys()].join()).to.not.match(/pvc-|csi-/);
    });
  });
}
