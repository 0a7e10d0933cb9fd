// A server with a private CA. It is an OpenID Connect provider as far as the API server can tell, and serves files.
import { generateKeyPairSync, sign } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { scratchDirectory } from "../lab";
import { gateway } from "../lab/network";
import { createAuthority, issueHostCertificate } from "../lab/proxmox/host/certificates";

export const ISSUER = `https://${gateway}:8443`;

export async function startIssuer() {
  const directory = scratchDirectory("issuer");
  const caFile = createAuthority(directory);
  const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const files: Record<string, string> = {
    "/.well-known/openid-configuration": JSON.stringify({ issuer: ISSUER, jwks_uri: `${ISSUER}/keys` }),
    "/keys": JSON.stringify({ keys: [{ ...publicKey.export({ format: "jwk" }), alg: "RS256" }] }),
  };
  const server = createServer(issueHostCertificate(directory, "mirror", gateway), ({ url }, response) =>
    response.writeHead(url! in files ? 200 : 404, { "Content-Type": "application/json" }).end(files[url!]),
  );
  await once(server.listen(8443, gateway), "listening");

  function token(claims: object, key = privateKey) {
    const all = { iss: ISSUER, aud: "kubernetes", sub: "ada", exp: Math.floor(Date.now() / 1000) + 3600, ...claims };
    const signed = [{ alg: "RS256" }, all]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".");
    return `${signed}.${sign("sha256", Buffer.from(signed), key).toString("base64url")}`;
  }
  const stop = () => void server.close().closeAllConnections();
  return { caFile, ca: readFileSync(caFile, "utf8"), files, token, stop };
}

export type Issuer = Awaited<ReturnType<typeof startIssuer>>;
