import { HOSTNAME } from "../plan/volumes";
import { type AddressRange, endsOf } from "../settings/address-range";
import { addressAfter, isUsable } from "../settings/addresses";
import { OUR_RELEASES } from "../settings/our-releases";
import { allMachines, planMachines } from "../settings/plan";
import type { Settings } from "../settings/schema";
import { type Segment, segmentsOf, segmentWith } from "../settings/segments";
import { type Addon, documentOf, privilegedNamespace } from "./addon";
import { fromPinned } from "./release";

const NAMESPACE = "metallb-system";

/** rollout/observe.sh knows our addresses by how this name opens. */
const POOL = "kubestead";

export function metallb(settings: Settings): Addon {
  const release = {
    name: OUR_RELEASES.loadBalancer,
    namespace: NAMESPACE,
    ...fromPinned(settings.loadBalancer!.chart),
    // Layer 2 needs no BGP stack. With `externalTrafficPolicy: Local`, only a pod's own node can announce it.
    values: { frrk8s: { enabled: false }, speaker: { tolerations: [{ operator: "Exists" }] } },
    needs: [privilegedNamespace(NAMESPACE)],
  };
  const segments = segmentsOf(settings);
  const objects = segments.flatMap((segment, index) => {
    const ranges = settings.loadBalancer!.addresses.filter(
      (range) => segmentWith(segments, endsOf(range)[0]) === segment,
    );
    const name = index === 0 ? POOL : `${POOL}-${segment.subnet.replace(/\D/g, "-")}`;
    const ours = { apiVersion: "metallb.io/v1beta1", metadata: { namespace: NAMESPACE, name } };
    const addresses = ranges.map((range) => usablePart(range, segment.subnet));
    const pool = { ...ours, kind: "IPAddressPool", spec: { addresses } };
    const spec = { ipAddressPools: [name], nodeSelectors: announcers(segment, settings) };
    return ranges.length > 0 ? [pool, { ...ours, kind: "L2Advertisement", spec }] : [];
  });
  const step = { name: "apply_load_balancer", library: "metallb" };
  return { release, documents: objects.map(documentOf), proofs: [], step };
}

/** MetalLB may choose any node, also one that has no card on that network. Clones have no names to list. */
function announcers({ machines }: Segment, settings: Settings): object[] | undefined {
  const others = allMachines(planMachines(settings)).filter(({ key }) => !machines.some((it) => it.key === key));
  if (others.length === 0) return undefined;
  const areClonesOnIt = machines.some(({ role }) => role === "template");
  const [operator, listed] = areClonesOnIt ? ["NotIn", others] : ["In", machines];
  return [{ matchExpressions: [{ key: HOSTNAME, operator, values: listed.map(({ name }) => name) }] }];
}

/** MetalLB would hand out the subnet's broadcast address too. */
function usablePart(range: AddressRange, subnet: string): string {
  const [first, last] = endsOf(range);
  const inwards = (end: string, step: number): string => (isUsable(subnet, end) ? end : addressAfter(end, step));
  return `${inwards(first, 1)}-${inwards(last, -1)}`;
}
