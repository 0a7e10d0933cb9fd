import { sharedWithStoredCode } from "../../../compat/stored-code";
import { isUnknown, type Provider } from "../../../pulumi/provider-values";
import type { Access } from "../api/client";
import { type Sweep, sweepFiles } from "../api/sweep";

interface FileSweeper extends Sweep {
  access: Access;
  clusterId: string;
}

/** By cluster. A deletion is told only the old list, and needs this run's. */
const wantedNow = sharedWithStoredCode<FileSweeper>("kubesteadFiles");

/**
 * Deletes the files that are no longer wanted. The provider only forgets them, since it would fail on a dead host.
 * Every file depends on this, and the work is done as a replaced one goes: so state never holds a file that is gone.
 */
export const fileSweeper: Provider<FileSweeper> = {
  kind: "FileSweeper",
  check(_olds, inputs) {
    wantedNow[inputs.clusterId] = inputs;
    return Promise.resolve({ inputs });
  },
  diff(_id, olds, news) {
    if (isUnknown(news.kept)) return Promise.resolve({ changes: true });
    const lists = ["kept", "spared"] as const;
    const replaces = lists.filter((list) => olds[list].some((item) => !news[list].includes(item)));
    const hasGrown = lists.some((list) => news[list].length > olds[list].length);
    return Promise.resolve({ changes: replaces.length > 0 || hasGrown, replaces });
  },
  create: (inputs) => Promise.resolve({ id: "sweeper", outs: inputs }),
  update: (_id, _olds, inputs) => Promise.resolve({ outs: inputs }),
  async delete(_id, { clusterId }) {
    // In a destroy there is none, and the teardown has taken every file.
    const now = wantedNow[clusterId];
    if (now) await sweepFiles(now.access, clusterId, now);
  },
};
