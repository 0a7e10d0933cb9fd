import type { StoredProvider } from "../../../dynamic-resource";
import type { Access } from "../api";
import { type Claim, takenIds } from "../marks";

interface IdCheck {
  access: Access;
  clusterId: string;
  claims: Claim[];
}

/** Guards other people's VMs at every preview and `up`, even with the preflight off. Every VM waits for it. */
export const idCheck: StoredProvider<IdCheck> = {
  file: __filename,
  async check(_olds, inputs) {
    // In a preview, a token that another resource will make is not known yet.
    if (typeof inputs.access !== "object") return { inputs };
    const reasons = await takenIds(inputs.access, inputs.clusterId, inputs.claims).then(
      (taken) => taken.map(({ path, vmId, fix }) => `${path}.vmId is ${vmId}: ${fix}`),
      (error: Error) => [error.message],
    );
    return { inputs, failures: reasons.map((reason) => ({ property: "", reason })) };
  },
  diff: () => Promise.resolve({ changes: false }),
  create: () => Promise.resolve({ id: "ids" }),
};
