import { type AddressRange, endsOf } from "../settings/address-range";
import { addressAfter, isUsable } from "../settings/addresses";
import { OUR_RELEASES } from "../settings/rules/charts";
import type { Settings } from "../settings/schema";
import { type Addon, documentOf, privilegedNamespace } from "./addon";
import { fromPinned } from "./release";

const NAMESPACE = "metallb-system";

/** plan/observe.sh knows our addresses by this name. */
const POOL = "kubestead";

export function metallb({ loadBalancer, network }: Settings): Addon {
  const release = {
    name: OUR_RELEASES.loadBalancer,
    namespace: NAMESPACE,
    ...fromPinned(loadBalancer!.chart),
    // Layer 2 needs no BGP stack. With `externalTrafficPolicy: Local`, only a pod's own node can announce it.
    values: { frrk8s: { enabled: false }, speaker: { tolerations: [{ operator: "Exists" }] } },
    needs: [privilegedNamespace(NAMESPACE)],
  };
  const ours = { apiVersion: "metallb.io/v1beta1", metadata: { namespace: NAMESPACE, name: POOL } };
  const addresses = loadBalancer!.addresses.map((range) => usablePart(range, network!.subnet));
  const objects = [
    { ...ours, kind: "IPAddressPool", spec: { addresses } },
    { ...ours, kind: "L2Advertisement", spec: { ipAddressPools: [POOL] } },
  ];
  return { release, documents: objects.map(documentOf), proofs: [] };
}

/** MetalLB would hand out the subnet's broadcast address too. */
function usablePart(range: AddressRange, subnet: string): string {
  const [first, last] = endsOf(range);
  const inwards = (end: string, step: number): string => (isUsable(subnet, end) ? end : addressAfter(end, step));
  return `${inwards(first, 1)}-${inwards(last, -1)}`;
}
