import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { Agent, get } from "node:https";
import type { TLSSocket } from "node:tls";
import { failures, hasUnknowns, type Provider } from "../../../pulumi/provider-values";
import type { Access } from "../api/client";
import { answeringEndpoint, connectionFix } from "../api/connection";
import { trust } from "../api/trust";

/** How a pod reaches the API, and knows it. `check` fills in both. */
interface HostAuthority {
  access: Access;
  /** Of all that this machine trusts, the one CA that vouches for the API, as PEM. Empty with `insecure`. */
  certificate: string;
  /** One of `proxmox.endpoint`. */
  endpoint: string;
}

async function shakeHands({ insecure, ca }: Access, endpoint: string): Promise<Omit<HostAuthority, "access">> {
  const agent = new Agent({ secureContext: trust(ca), rejectUnauthorized: !insecure });
  const call = get(endpoint, { agent, signal: AbortSignal.timeout(30_000) });
  try {
    const [response] = (await once(call, "response")) as [IncomingMessage];
    const socket = response.socket as TLSSocket;
    const own = socket.getPeerCertificate(true);
    let root = own;
    while (root.issuerCertificate && root.issuerCertificate !== root) root = root.issuerCertificate;
    const listed: string[] = own.subjectaltname?.match(/(?<=IP Address:)[\d.]+(?=,|$)/g) ?? [];
    const reached = insecure || listed.includes(socket.remoteAddress!) ? [socket.remoteAddress!] : [];
    return {
      certificate: insecure ? "" : new X509Certificate(root.raw).toString(),
      endpoint: forPods(endpoint, [...reached, ...listed]),
    };
  } catch (error) {
    throw new Error(connectionFix(endpoint, error as Error));
  } finally {
    call.on("error", () => {}).destroy();
  }
}

/** A bare name is in this machine's hosts file or search domains, and a pod has neither. */
function forPods(endpoint: string, addresses: string[]): string {
  const { hostname } = new URL(endpoint);
  const address = addresses.find((it) => /^(?!127\.)[\d.]+$/.test(it));
  return address && !/[.:]/.test(hostname) ? endpoint.replace(`//${hostname}`, `//${address}`) : endpoint;
}

export const hostAuthority: Provider<HostAuthority> = {
  kind: "HostAuthority",
  async check(_olds, inputs) {
    const { access } = inputs;
    if (hasUnknowns(access)) return { inputs };
    return answeringEndpoint(access)
      .then((endpoint) => shakeHands(access, endpoint))
      .then(
        (found) => ({ inputs: { ...inputs, ...found } }),
        ({ message }: Error) => ({ inputs, failures: failures([message]) }),
      );
  },
  diff: (_id, olds, news) =>
    Promise.resolve({ changes: olds.certificate !== news.certificate || olds.endpoint !== news.endpoint }),
  create: (inputs) => Promise.resolve({ id: "authority", outs: inputs }),
  update: (_id, _olds, inputs) => Promise.resolve({ outs: inputs }),
};
