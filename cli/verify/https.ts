import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:tls";
import { WILDCARD } from "../../components/addons/https";
import { trust } from "../../components/hypervisor/proxmox/api/trust";
import type { Deployed } from "./deployed";
import { fail, ok, skip, type Verdict, warn } from "./verdict";

interface Service {
  status: { loadBalancer: { ingress?: { ip: string }[] } };
}

/** cert-manager renews at a third of the lifetime, so less than a quarter means that it has failed to. */
export async function https({ https, kube }: Deployed): Promise<Verdict> {
  if (!https) return skip("it is not set");
  const secret = await kube.get<{ data: Record<string, string> }>(`/api/v1/namespaces/kube-system/secrets/${WILDCARD}`);
  if (!secret) return fail(`there is no certificate; see \`kubectl describe certificate -n kube-system ${WILDCARD}\``);
  const chain = atob(secret.data["tls.crt"]!);
  let certificate = new X509Certificate(chain);
  if (https.hasTraefik) {
    const host = (await kube.get<Service>("/api/v1/namespaces/kube-system/services/traefik"))?.status.loadBalancer
      .ingress?.[0]?.ip;
    if (!host) return fail("Traefik has no address");
    const socket = connect({
      host,
      port: 443,
      servername: `any.${https.domain}`,
      secureContext: trust([https.ca ?? chain]),
    });
    try {
      await once(socket, "secureConnect", { signal: AbortSignal.timeout(10_000) });
      certificate = socket.getPeerX509Certificate()!;
    } catch (error) {
      return fail(`no handshake with ${host}: ${(error as Error).message}`);
    } finally {
      socket.destroy();
    }
  }
  const [from, to] = [Date.parse(certificate.validFrom), Date.parse(certificate.validTo)];
  const share = (to - Date.now()) / (to - from);
  const detail = `*.${https.domain} has ${Math.floor((to - Date.now()) / 86_400_000)} days left`;
  return share > 0.25 ? ok(detail) : (share > 0.1 ? warn : fail)(`${detail}, and has not been renewed`);
}
