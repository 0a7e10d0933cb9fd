// A fresh host's CA can only be fetched with the token, so the token first travels to one confirmed certificate.
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { Agent } from "node:https";
import { isIP, isIPv4 } from "node:net";
import type { Duplex } from "node:stream";
import * as tls from "node:tls";
import { type Access, callApi } from "../../components/hypervisor/proxmox/api/client";
import { connectionFix } from "../../components/hypervisor/proxmox/api/connection";
import { trust } from "../../components/hypervisor/proxmox/api/trust";
import type { Host } from "../../components/hypervisor/proxmox/preflight/survey";
import type { Questions } from "./questions";

export interface Connection {
  access: Access;
  /** Absent when another CA than Proxmox's own has issued the certificate. */
  ca?: string;
  ownAddress?: string;
}

/** `vouched`: the fingerprints that the host has named over SSH. */
export async function connect(
  endpoint: string,
  questions: Questions,
  { vouched, token }: { vouched: string[]; token: () => Promise<string> },
): Promise<Connection> {
  const socket = await handshake(endpoint).catch((error: Error) => {
    throw new Error(connectionFix(endpoint, error));
  });
  const [shown, trusted, local] = [socket.getPeerCertificate(), socket.authorized, socket.localAddress ?? ""];
  socket.destroy();
  if (tls.checkServerIdentity(hostOf(endpoint), shown)) {
    throw new Error(`the certificate of ${endpoint} is for other names; use one of ${shown.subjectaltname}`);
  }
  if (!vouched.includes(shown.fingerprint256)) await confirm(shown.fingerprint256, trusted, questions);

  const agent = new PinnedAgent(endpoint, shown.fingerprint256);
  const access = { endpoint, apiToken: await token(), insecure: false, agent };
  // This shell may trust it only through SSL_CERT_FILE, and the next may not.
  const ca = await issuerOf(new X509Certificate(shown.raw), access);
  if (!ca && !trusted)
    throw new Error("Proxmox's own CA did not issue that certificate; export SSL_CERT_FILE=<the CA that did>");
  return { access, ca, ownAddress: isIPv4(local) && !local.startsWith("127.") ? local : undefined };
}

async function confirm(fingerprint: string, trusted: boolean, questions: Questions): Promise<void> {
  console.log(`The certificate's SHA-256 fingerprint is\n  ${fingerprint}`);
  const digits = (text: string): string => text.replace(/.*=|[:\s]/g, "").toUpperCase();
  const expected = questions.flags.fingerprint;
  if (expected !== undefined) {
    if (digits(expected) !== digits(fingerprint)) throw new Error("that is not --fingerprint; no token was sent");
    return;
  }
  if (trusted) return console.log("This machine trusts it already.");
  console.log("Compare it with what `pvenode cert info` prints on the host.");
  if (!questions.interactive) throw new Error("give it as --fingerprint if the two agree; no token was sent");
  if (!(await questions.confirm("Is it the same?"))) throw new Error("stopped; no token was sent");
}

async function issuerOf(certificate: X509Certificate, access: Access): Promise<string | undefined> {
  const host = (await callApi<Host[]>(access, "GET", "/nodes")).find(({ status }) => status === "online");
  const files = await callApi<{ pem: string }[]>(access, "GET", `/nodes/${host?.node}/certificates/info`);
  return files.find(({ pem }) => certificate.verify(new X509Certificate(pem).publicKey))?.pem;
}

export function hostOf(endpoint: string): string {
  return new URL(endpoint).hostname.replace(/^\[|\]$/g, "");
}

/** Accepts any certificate, and leaves the verdict to the caller. */
async function handshake(endpoint: string): Promise<tls.TLSSocket> {
  const host = hostOf(endpoint);
  const socket = tls.connect({
    host,
    port: Number(new URL(endpoint).port || 443),
    servername: isIP(host) ? undefined : host,
    secureContext: trust(),
    rejectUnauthorized: false,
    timeout: 30_000,
  });
  socket.on("timeout", () => socket.destroy(new Error("timed out")));
  await once(socket, "secureConnect");
  return socket;
}

/** Hands a request its connection only after the certificate has been compared, so nothing is sent before that. */
export class PinnedAgent extends Agent {
  constructor(
    private readonly endpoint: string,
    private readonly fingerprint: string,
  ) {
    super();
  }

  createConnection(_options: unknown, done: (error: Error | null, socket: Duplex) => void): undefined {
    handshake(this.endpoint).then(
      (socket) => {
        if (socket.getPeerCertificate().fingerprint256 === this.fingerprint) return done(null, socket);
        done(new Error("its certificate has changed since it was confirmed"), socket.destroy());
      },
      (error: Error) => done(error, undefined as never),
    );
  }
}
