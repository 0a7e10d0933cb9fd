import { X509Certificate } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { request } from "node:https";
import { text } from "node:stream/consumers";
import type { TLSSocket } from "node:tls";
import { load } from "js-yaml";

export interface KubeNode {
  metadata: { name: string; creationTimestamp: string };
  status?: { conditions?: { type: string; status: string }[]; nodeInfo?: { kubeletVersion: string } };
}

export function isReady({ status }: KubeNode): boolean {
  return status?.conditions?.some((condition) => condition.type === "Ready" && condition.status === "True") ?? false;
}

interface Kubeconfig {
  clusters: [{ cluster: Record<string, string> }];
  users: [{ user: Record<string, string> }];
}

/** As much of a Kubernetes client as the checks need, so that they need no kubectl. */
export class Kube {
  readonly endpoint: string;
  /** Each certificate that has been seen so far, by its holder. */
  readonly certificates = new Map<string, Pick<X509Certificate, "validFrom" | "validTo">>();
  private readonly login: { ca: Buffer; cert: Buffer; key: Buffer };

  constructor(kubeconfig: string) {
    const { clusters, users } = load(kubeconfig) as Kubeconfig;
    const fields = { ...clusters[0].cluster, ...users[0].user };
    const pem = (name: string): Buffer => Buffer.from(fields[`${name}-data`]!, "base64");
    this.endpoint = fields.server!;
    this.login = { ca: pem("certificate-authority"), cert: pem("client-certificate"), key: pem("client-key") };
    this.certificates.set("the kubeconfig", new X509Certificate(this.login.cert));
    this.certificates.set("the cluster's CA", new X509Certificate(this.login.ca));
  }

  /** Undefined if there is no such object or kind. */
  async get<Data>(path: string): Promise<Data | undefined> {
    const body = await this.send("GET", path);
    return body === undefined ? undefined : (JSON.parse(body) as Data);
  }

  /** `address` is a path, or a whole URL in order to ask one server. Gives nothing for a 404. */
  async send(method: string, address: string, patch?: object): Promise<string | undefined> {
    const url = new URL(address, this.endpoint);
    const headers = patch && { "Content-Type": "application/merge-patch+json" };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      // A connection of its own each time: a resumed session would show no certificate.
      const call = request(url, { method, headers, agent: false, timeout: 20_000, ...this.login }, resolve);
      call.on("timeout", () => call.destroy(new Error("timed out")));
      call.on("error", ({ message }) => reject(new Error(`${url.origin} does not answer (${message})`)));
      call.end(patch && JSON.stringify(patch));
    });
    const certificate = (response.socket as TLSSocket).getPeerX509Certificate();
    if (certificate) this.certificates.set(url.host, certificate);
    const body = await text(response);
    if (response.statusCode === 404) return undefined;
    if (response.statusCode! < 300) return body;
    throw new Error(`${url.href}: ${response.statusCode} ${body.replace(/^\[\+\].*\n/gm, "").slice(0, 200)}`);
  }
}
