import { z } from "zod";
import { addressRange } from "./addresses";
import { line, list, parseOrRefuse } from "./fields";

const ANYWHERE = "0.0.0.0/0";

const sources = list(line((text) => (text === ANYWHERE ? text : parseOrRefuse(addressRange, text))));

export const firewall = z.strictObject({
  ssh: sources.describe(
    "The addresses and ranges that may log in. Pulumi's own, or the bastion's, must be among them.",
  ),
  api: sources.describe("Those that may reach the Kubernetes API, beside nodes and pods."),
  nodePorts: sources.prefault([]).describe("Those that may reach a Service's node port, beside nodes and pods."),
  nodes: sources
    .optional()
    .describe("Where the nodes are that have no static address in this stack. Default: their whole subnet."),
});
