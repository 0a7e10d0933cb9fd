import { expect } from "chai";
import { waitFor } from "../lab";
import { busyboxImage, kubeadmNodeSettings } from "../lab/kubeadm";
import { leaksIn, ProcessWatch, secretsOf } from "../lab/leaks";
import { kubeadm } from "../life/distributions";
import { ANNEX, liveCluster, server } from "../life/live-cluster";

const SERVER = server(0);

describe("kubeadm", () => {
  const settings = {
    "guest.afterJoin": ["cp /etc/kubernetes/pki/ca.crt /root/after-join"],
    "workerTemplate.labels": { tier: "clone" },
    "workerTemplate.taints": ["clone=yes:PreferNoSchedule"],
  };
  const cluster = liveCluster({ flavour: kubeadm, settings, deployed: false });
  const [kubectl, on] = [cluster.kubectl.bind(cluster), cluster.on.bind(cluster)];
  /** The console's text, and every process's arguments. */
  let seen: string;
  const field = (object: string, path: string) => kubectl("-n", "kube-system", "get", object, `-o=jsonpath={${path}}`);

  /** A web server that answers with the address that the request came from. */
  async function startPod(name: string, nodeName: string) {
    const page = `printf '#!/usr/local/bin/busybox sh\\necho\\necho "$REMOTE_ADDR"\\n' >/www/cgi-bin/peer`;
    const script = `mkdir -p /www/cgi-bin && ${page} && chmod +x /www/cgi-bin/peer && exec httpd -f -p 0.0.0.0:80 -h /www`;
    const overrides = JSON.stringify({ spec: { nodeName } });
    await kubectl("run", name, `--image=${busyboxImage}`, `--overrides=${overrides}`, "--", "sh", "-c", script);
    await kubectl("wait", "--for=condition=Ready", `pod/${name}`, "--timeout=300s");
    return kubectl("get", "pod", name, "-o=jsonpath={.status.podIP}");
  }

  async function ask(pod: string, host: string) {
    const wget = ["busybox", "timeout", "5", "busybox", "wget", "-qO-", `http://${host}/cgi-bin/peer`];
    const answer = async () =>
      (await cluster.lab.kubectl(cluster.outputs.kubeconfig, "exec", pod, "--", ...wget)).stdout;
    return (await waitFor(`${pod} to reach ${host}`, answer, { intervalMs: 2000 })).trim();
  }

  it("has a Ready, schedulable server after one `up`", async () => {
    const processes = new ProcessWatch();
    const { text } = await cluster.stack.up("--skip-preview").orThrow();
    seen = text + processes.stop();
    await cluster.witness();
    expect(await field(`node/${SERVER}`, '.status.conditions[?(@.type=="Ready")].status')).to.equal("True");
    // The controller takes its not-ready taint off a moment after the node is Ready.
    await waitFor("no taint", async () => (await field(`node/${SERVER}`, ".spec.taints")) === "", {
      timeoutMs: 15_000,
    });
    expect(await on(SERVER, "cat /root/after-join")).to.include("BEGIN CERTIFICATE");
  });

  it("keeps nothing that a later join needs on a timer", async () => {
    const { items } = JSON.parse(await kubectl("-n", "kube-system", "get", "secrets", "-o=json")) as {
      items: { metadata: { name: string; ownerReferences?: object[] }; data: Record<string, string> }[];
    };
    const expiring = items.filter(({ data }) => data.expiration).map(({ metadata }) => metadata.name);
    expect(expiring).to.have.length(1);
    // What Kubernetes does two hours on. The tests below join after it.
    await kubectl("-n", "kube-system", "delete", "secret", "--cascade=foreground", ...expiring);
    expect(await field("secret/kubeadm-certs", ".metadata.name} {.metadata.ownerReferences")).to.equal(
      "kubeadm-certs ",
    );
  });

  it("takes workers from a second stack that has only a pasted `kubeadm join` line", async () => {
    // The next test's clone boots meanwhile.
    await cluster.lab.proxmox.cloneByHand(9001, "clone-1");
    const printed = await on(SERVER, "kubeadm token create --ttl 0 --print-join-command");
    const stack = await cluster.lab.stack({
      name: "annex",
      settings: { ...kubeadmNodeSettings(cluster.lab), ...ANNEX },
      secrets: { "kubernetes.join": `sudo ${printed.replaceAll(" --", " \\\n\t--")}` },
    });
    const { text } = await stack.up("--skip-preview").orThrow();
    expect(leaksIn(text + (await stack.state()), { token: /--token \w+\.(\w+)/.exec(printed)![1] })).to.eql([]);
    expect(await kubectl("get", "nodes", "-l", "from=annex", "-o=name")).to.equal("node/annex-extra-0\n");
  });

  it("lets a clone join by itself, with its labels and taints, and runs afterJoin on it", async () => {
    await cluster.lab.waitUntilReady(cluster.outputs.kubeconfig, "clone-1");
    await on("clone-1", "timeout 120 sh -c 'until test -e /run/cloud-init/result.json; do sleep 1; done'");
    expect(await on("clone-1", "cat /root/after-join")).to.equal(await on(SERVER, "cat /root/after-join"));
    expect(await field("node/clone-1", ".metadata.labels.tier")).to.equal("clone");
    expect(await field("node/clone-1", ".spec.taints[*].key")).to.include("clone");
  });

  it("connects pods on different nodes, by their own addresses and by a Service's name", async () => {
    const nodes = { near: SERVER, far: "clone-1", annexed: "annex-extra-0" };
    const [near, far, annexed] = await Promise.all(Object.entries(nodes).map(([pod, node]) => startPod(pod, node)));
    expect(await ask("near", far)).to.equal(near);
    expect(await ask("far", near)).to.equal(far);
    expect(await ask("far", annexed)).to.equal(far);
    await kubectl("expose", "pod", "near", "--port=80");
    expect(await ask("far", "near.default.svc.cluster.local")).to.equal(far);
  });

  it("shows no secret on the console, among a process's arguments or in state", async () => {
    const { stack, lab, outputs } = cluster;
    const [, serversToken, certificateKey] = outputs.serverToken.split("::");
    const secrets = { ...(await secretsOf(stack, lab.proxmox)), serversToken, certificateKey };
    expect(leaksIn(seen + (await stack.state()), secrets)).to.eql([]);
  });
});
