import { expect } from "chai";
import { setTimeout as sleep } from "node:timers/promises";
import type { LiveCluster } from "./live-cluster";

interface Pod {
  metadata: { deletionTimestamp?: string };
  spec: { nodeName?: string };
  status: { conditions?: { type: string; status: string }[] };
}

const labels = { app: "shop" };
const selector = { matchLabels: labels };
const pod = {
  automountServiceAccountToken: false,
  containers: [{ name: "web", image: "lab/web:1" }],
  tolerations: [{ key: "node-role.kubernetes.io/control-plane", operator: "Exists" }],
  affinity: {
    podAntiAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: [
        { labelSelector: selector, topologyKey: "topology.kubernetes.io/zone" },
      ],
    },
  },
};
const OBJECTS = [
  {
    ...{ apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "shop" } },
    spec: { replicas: 2, selector, template: { metadata: { labels }, spec: pod } },
  },
  {
    ...{ apiVersion: "policy/v1", kind: "PodDisruptionBudget", metadata: { name: "shop" } },
    spec: { minAvailable: 1, selector },
  },
];

/** Runs two replicas on two hosts under a disruption budget. Any test of the block fails in which none was serving. */
export function guardedApp(cluster: LiveCluster) {
  let counts: number[] = [];
  let isWatching = false;
  let watch: Promise<void>;
  /** It outlasts the kubeconfig's certificate. */
  let token: string;

  /** The API goes on calling a pod Ready for a while after its VM has stopped. */
  async function serving(): Promise<number | undefined> {
    const question = [
      `--token=${token}`,
      "--request-timeout=5s",
      "get",
      "pods",
      "--selector=app=shop",
      "--output=json",
    ];
    const { code, stdout } = await cluster.lab.kubectl(cluster.outputs.kubeconfig, ...question);
    if (code !== 0) return undefined;
    return (JSON.parse(stdout) as { items: Pod[] }).items.filter(
      ({ metadata, spec, status }) =>
        !metadata.deletionTimestamp &&
        status.conditions?.some(({ type, status }) => type === "Ready" && status === "True") &&
        cluster.lab.proxmox.vms.some(({ name, guest }) => name === spec.nodeName && guest),
    ).length;
  }

  async function poll() {
    for (; isWatching; await sleep(1500)) counts.push(...[await serving()].filter((count) => count !== undefined));
  }

  before(async () => {
    await cluster.apply(...OBJECTS);
    await cluster.kubectl("create", "rolebinding", "watch", "--clusterrole=view", "--serviceaccount=default:default");
    token = (await cluster.kubectl("create", "token", "default", "--duration=24h")).trim();
  });
  beforeEach(async () => {
    await cluster.kubectl("wait", "--for=jsonpath={.status.currentHealthy}=2", "pdb/shop", "--timeout=120s");
    [counts, isWatching] = [[], true];
    watch = poll();
  });
  afterEach(async () => {
    isWatching = false;
    await watch;
    expect(counts, "replicas serving, at each look").to.not.be.empty.and.not.include(0);
  });
}
