// A fresh host's CA can only be fetched with the token, so the token first travels to one confirmed certificate.
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { Agent } from "node:https";
import { isIP } from "node:net";
import type { Duplex } from "node:stream";
import * as tls from "node:tls";
import { type Access, callApi } from "../../components/hypervisor/proxmox/api/client";
import { connectionFix } from "../../components/hypervisor/proxmox/api/connection";
import { trust } from "../../components/hypervisor/proxmox/api/trust";
import type { Host } from "../../components/hypervisor/proxmox/preflight/survey";
import { apiToken } from "../../components/settings/credentials";
import type { Questions } from "./questions";

export interface Connection {
  access: Access;
  /** Absent when the certificate is trusted already. */
  ca?: string;
}

export async function connect(endpoint: string, questions: Questions): Promise<Connection> {
  const socket = await handshake(endpoint).catch((error: Error) => {
    throw new Error(connectionFix(endpoint, error));
  });
  const [shown, trusted] = [socket.getPeerCertificate(), socket.authorized];
  socket.destroy();
  if (tls.checkServerIdentity(hostOf(endpoint), shown)) {
    throw new Error(`the certificate of ${endpoint} is for other names; use one of ${shown.subjectaltname}`);
  }
  await confirm(shown.fingerprint256, trusted, questions);

  const token = await questions.askSecret("API token, as user@realm!name=secret", apiToken, "PROXMOX_VE_API_TOKEN");
  const agent = new PinnedAgent(endpoint, shown.fingerprint256);
  const access = { endpoint, apiToken: token, insecure: false, agent };
  return { access, ca: trusted ? undefined : await issuerOf(new X509Certificate(shown.raw), access) };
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

async function issuerOf(certificate: X509Certificate, access: Access): Promise<string> {
  const host = (await callApi<Host[]>(access, "GET", "/nodes")).find(({ status }) => status === "online");
  const files = await callApi<{ pem: string }[]>(access, "GET", `/nodes/${host?.node}/certificates/info`);
  const issuer = files.find(({ pem }) => certificate.verify(new X509Certificate(pem).publicKey));
  if (issuer) return issuer.pem;
  throw new Error("Proxmox's own CA did not issue that certificate; export SSL_CERT_FILE=<the CA that did>");
}

function hostOf(endpoint: string): string {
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
