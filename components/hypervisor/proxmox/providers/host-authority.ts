import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { Agent, get } from "node:https";
import type { TLSSocket } from "node:tls";
import type { StoredProvider } from "../../../pulumi/dynamic-resource";
import { failures, hasUnknowns } from "../../../pulumi/provider-values";
import { type Access, answeringEndpoint, connectionFix } from "../api";
import { trust } from "../trust";

interface HostAuthority {
  access: Access;
  /** As PEM. `check` fills it in. */
  certificate: string;
}

/** Of all that this machine trusts, the one CA that vouches for the API. */
async function rootOf(endpoint: string): Promise<string> {
  const agent = new Agent({ secureContext: trust() });
  const call = get(endpoint, { agent, signal: AbortSignal.timeout(30_000) });
  try {
    const [{ socket }] = (await once(call, "response")) as [IncomingMessage];
    let certificate = (socket as TLSSocket).getPeerCertificate(true);
    while (certificate.issuerCertificate && certificate.issuerCertificate !== certificate)
      certificate = certificate.issuerCertificate;
    return new X509Certificate(certificate.raw).toString();
  } catch (error) {
    throw new Error(connectionFix(endpoint, error as Error));
  } finally {
    call.on("error", () => {}).destroy();
  }
}

export const hostAuthority: StoredProvider<HostAuthority> = {
  file: __filename,
  async check(_olds, inputs) {
    const { access } = inputs;
    if (hasUnknowns(access) || access.insecure) return { inputs };
    return answeringEndpoint(access)
      .then(rootOf)
      .then(
        (certificate) => ({ inputs: { ...inputs, certificate } }),
        ({ message }: Error) => ({ inputs, failures: failures([message]) }),
      );
  },
  diff: (_id, olds, news) => Promise.resolve({ changes: olds.certificate !== news.certificate }),
  create: (inputs) => Promise.resolve({ id: "authority", outs: inputs }),
  update: (_id, _olds, inputs) => Promise.resolve({ outs: inputs }),
};
