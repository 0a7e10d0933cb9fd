export const ZONE = "topology.kubernetes.io/zone";
export const REGION = "topology.kubernetes.io/region";

/** A libvirt host may go by an IPv6 address or a long name, and a label holds neither. */
export function zoneOf(host: string): string {
  return host
    .replace(/[^\w.-]/g, "-")
    .slice(0, 63)
    .replace(/^[_.-]+|[_.-]+$/g, "");
}
