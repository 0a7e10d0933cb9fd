import { expect } from "chai";
import { dump } from "js-yaml";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { LOGIN_PRIVILEGES, rolePrivileges } from "../../components/hypervisor/proxmox/needs";
import { Cluster } from "../addons/helm";
import { Kproximate } from "../addons/kproximate";
import { scratchDirectory } from "../lab";
import { flavours, k3s } from "../life/distributions";
import { API_ADDRESS, GENERAL_POOL, liveCluster, SERVERS, worker } from "../life/live-cluster";
import { COUNTED_COMMANDS, expectDestroyed, takeOver } from "./takeover";

const playbook = join(scratchDirectory("playbook"), "count.yaml");
writeFileSync(
  playbook,
  dump([{ hosts: "all", gather_facts: false, tasks: [{ raw: "echo play | sudo tee -a /root/runs" }] }]),
);

for (const [flavour, format] of flavours.flatMap((it) => ([1, 3] as const).map((format) => [it, format] as const))) {
  describe(`${flavour.name}, state format ${format}: a stack with three servers, a pool, a clone and add-ons`, () => {
    const cluster = liveCluster({
      flavour,
      released: format,
      proxmox: { privileges: [...rolePrivileges(9), ...LOGIN_PRIVILEGES] },
      settings: {
        "controlPlane.count": 3,
        "kubernetes.apiAddress": API_ADDRESS,
        "workers.general": GENERAL_POOL,
        // The release drops a mirror that has nothing after its name.
        'kubernetes.registries.mirrors["ghcr.io"]': null,
        guest: COUNTED_COMMANDS,
        ansible: { playbook },
        manifests: [{ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "greeting" }, data: { text: "hello" } }],
      },
    });
    let helm: Cluster;

    // The release has charts on k3s alone.
    before(async () => {
      if (flavour !== k3s) return cluster.cloneJoins("by-hand");
      helm = new Cluster(cluster.lab, cluster.outputs.kubeconfig);
      cluster.edit({ flux: { url: "https://git.example.com/lab.git" }, autoscaler: { maxNodes: 2, insecure: true } });
      await Promise.all([helm.installFlux(), cluster.up()]);
      const clone = await new Kproximate(cluster.lab, await helm.valuesOf("kproximate")).scaleUp();
      await cluster.lab.waitUntilReady(cluster.outputs.kubeconfig, clone);
    });

    it("is taken over with nothing replaced, drained, restarted or run again", async () => {
      // With other values, kproximate would replace its clones.
      const ofNodes = async () => {
        const { pmUrl, ...others } = (await helm.valuesOf("kproximate")).kproximate.config;
        return others;
      };
      const pods = () => cluster.kubectl("get", "pods", "-n", "flux-system", "-o=name");
      const charts = () => flavour === k3s && Promise.all([ofNodes(), helm.valuesOf("flux"), pods()]);
      const before = await charts();
      await takeOver(cluster);
      expect(await charts()).to.eql(before);
      expect(await cluster.etcdMembers()).to.eql(SERVERS);
      expect(await cluster.kubectl("get", "configmap", "greeting", "-o=jsonpath={.data.text}")).to.equal("hello");
    });

    it("lets its old worker go", async () => {
      await cluster.up({ "workers.general.count": 0 });
      expect(await cluster.nodes()).to.not.have.property(worker(0));
      expect(cluster.lab.proxmox.vms.map(({ id }) => id)).to.not.include(GENERAL_POOL.vmId);
    });

    it("is destroyed whole", async () => {
      if (flavour !== k3s) await cluster.lab.proxmox.deleteByHand(cluster.lab.proxmox.vm("by-hand").id);
      await expectDestroyed(cluster);
    });
  });
}
