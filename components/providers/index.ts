// What the pointer in state leads to. One process runs all of these, apart from the program.
import type { dynamic } from "@pulumi/pulumi";
import { cloneNotice, cloneWatch } from "../hypervisor/proxmox/providers/clone-watch";
import { fileSweeper } from "../hypervisor/proxmox/providers/file-sweeper";
import { fleet } from "../hypervisor/proxmox/providers/fleet";
import { hostAuthority } from "../hypervisor/proxmox/providers/host-authority";
import { hostSetup } from "../hypervisor/proxmox/providers/host-setup";
import { idCheck } from "../hypervisor/proxmox/providers/id-check";
import { identityRemover } from "../hypervisor/proxmox/providers/identity-remover";
import { sourceTemplate } from "../hypervisor/proxmox/providers/source-template";
import { templateKeeper } from "../hypervisor/proxmox/providers/template-keeper";
import { templateRemover } from "../hypervisor/proxmox/providers/template-remover";
import { vmScope } from "../hypervisor/proxmox/providers/vm-scope";
import type { Provider } from "../pulumi/provider-values";
import { authority } from "./authority";
import { download } from "./download";
import { guard } from "./guard";
import { ledger } from "./ledger";
import { preparation } from "./preparation";
import { recovery } from "./recovery";
import { rollout } from "./rollout";
import { teardown } from "./teardown";

type Stored = { __provider?: string };

/** A kind stays here for as long as any released state may name it. */
const PROVIDERS = [
  authority,
  cloneNotice,
  cloneWatch,
  download,
  fileSweeper,
  fleet,
  guard,
  hostAuthority,
  hostSetup,
  idCheck,
  identityRemover,
  ledger,
  preparation,
  recovery,
  rollout,
  sourceTemplate,
  teardown,
  templateKeeper,
  templateRemover,
  vmScope,
] as unknown as Provider<Stored>[];

export function provider(kind: string): dynamic.ResourceProvider<Stored> {
  const found = PROVIDERS.find((it) => it.kind === kind);
  if (!found) throw new Error(`a newer release has run this stack, and has left a ${kind}; upgrade kubestead`);
  if (!found.diff) return found;
  // A deletion runs what the outputs point to, and only an update writes those.
  return {
    ...found,
    async diff(id, olds: Stored, news: Stored) {
      const diff = await found.diff!(id, olds, news);
      return { ...diff, changes: diff.changes || olds.__provider !== news.__provider };
    },
  };
}
