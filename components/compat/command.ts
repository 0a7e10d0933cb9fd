// The `kubestead` command may meet state that no `up` of this release has touched.
import type { HypervisorAccess } from "../hypervisor/access";

/** State format 3 has libvirt's shell functions there too. They take the place of today's, and print the same. */
export function upgradeAccess({ libvirt, proxmox }: HypervisorAccess): HypervisorAccess {
  if (!libvirt) return { proxmox };
  const { program = "", variables = program } = libvirt as { program?: string; variables?: string };
  return { libvirt: { variables } };
}

/** Before state format 4, a rollout did not record which releases are wanted. */
export function knowsReleases(outcome: { certificatesEnd?: number }): boolean {
  return outcome.certificatesEnd !== undefined;
}
