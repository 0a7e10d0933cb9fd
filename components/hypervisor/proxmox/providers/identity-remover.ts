import type { Provider } from "../../../pulumi/provider-values";
import { type Access, callApi } from "../api/client";
import { type Deleting, tokenIn, workingAccess } from "./current-access";

interface IdentityRemover {
  access: Access;
  /** Of the role, and of the user in the `pve` realm. It opens with `<program>-<cluster's id>`. */
  identityId: string;
}

/** Deletes an add-on's user with its token and grants, and its role. The provider would try one endpoint only. */
export const identityRemover: Provider<IdentityRemover> & Deleting = {
  kind: "IdentityRemover",
  configure(request) {
    this.currentToken = tokenIn(request);
    return Promise.resolve();
  },
  create: (inputs) => Promise.resolve({ id: "remover", outs: inputs }),
  update: (_id, _olds, inputs) => Promise.resolve({ outs: inputs }),
  async delete(_id, { identityId, ...olds }) {
    const access = await workingAccess(olds.access, identityId.split("-")[1]!, this);
    for (const path of [`/access/users/${identityId}@pve`, `/access/roles/${identityId}`])
      await callApi(access, "DELETE", path).catch((error: Error) => {
        if (!/no such user|does not exist/.test(error.message)) throw error;
      });
  },
};
