import type { dynamic } from "@pulumi/pulumi";
import type { Access } from "../api";
import { clonesOf } from "../marks";

interface CloneWatch {
  access: Access;
  clusterId: string;
  vintage: string;
}

async function nameClones({ access, clusterId }: CloneWatch, fate: string): Promise<void> {
  const names = await clonesOf(access, clusterId).then(
    (clones) => clones.map(({ name, vmid }) => `${name} (${vmid})`).join(", "),
    (error: Error) => `any that exist; they cannot be listed (${error.message})`,
  );
  if (names) console.warn(`Clones made by hand ${fate}: ${names}`);
}

/** Clones made by hand are outside the state. This names the ones that an edit or a destroy leaves behind. */
export const cloneWatch: dynamic.ResourceProvider<CloneWatch, CloneWatch> = {
  async check(olds, news) {
    if (olds.vintage && olds.vintage !== news.vintage && typeof news.access === "object") {
      await nameClones(news, "keep the old version and token until you replace them");
    }
    return { inputs: news };
  },
  create: (inputs) => Promise.resolve({ id: "clones", outs: inputs }),
  update: (_id, _olds, inputs) => Promise.resolve({ outs: inputs }),
  delete: (_id, olds) => nameClones(olds, "are left behind, and cannot start again without their snippet"),
};
