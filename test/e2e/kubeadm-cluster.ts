import { expect } from "chai";
import { type Lab, type Stack, startLab } from "../lab";
import { ProcessWatch } from "../lab/leaks";

export const SERVER = "london-a-server-0";

/** A stack of workers for a cluster that is not its own. */
export const annex = {
  controlPlane: undefined,
  "workers.extra": { address: "192.168.100.30", vmId: 9200, labels: { from: "annex" } },
  "workerTemplate.vmId": 9201,
};

interface Outputs {
  kubeconfig: string;
  nodeToken: string;
  serverToken: string;
  apiEndpoint: string;
}

/** One cluster for a describe block. */
export function clusterIn(settings: (lab: Lab) => Record<string, unknown>) {
  const cluster = {
    lab: undefined as unknown as Lab,
    stack: undefined as unknown as Stack,
    outputs: {} as Outputs,
    /** The console's text, and every process's arguments. */
    seen: "",
    async kubectl(...args: string[]) {
      const { code, stdout, stderr } = await cluster.lab.kubectl(cluster.outputs.kubeconfig, ...args);
      expect(code, stderr).to.equal(0);
      return stdout;
    },
    async on(name: string, command: string) {
      const { code, stdout, stderr } = await cluster.lab.proxmox.vm(name).guest!.exec(command);
      expect(code, stderr).to.equal(0);
      return stdout;
    },
  };
  before(async () => {
    cluster.lab = await startLab();
    cluster.stack = await cluster.lab.stack({ settings: settings(cluster.lab) });
    const processes = new ProcessWatch();
    const { text } = await cluster.stack.up("--skip-preview").orThrow();
    cluster.seen = text + processes.stop();
    cluster.outputs = await cluster.stack.outputs<Outputs>();
  });
  after(() => cluster.lab?.stop());
  return cluster;
}
