import { digest } from "../settings/digest";
import { hasTraefik, type HttpsSettings, usersCertManager } from "../settings/https";
import { OUR_RELEASES } from "../settings/our-releases";
import { proxyEnvironment, proxyOf } from "../settings/proxy-environment";
import type { Settings } from "../settings/schema";
import { type Addon, documentOf, type KubeObject, secretObject } from "./addon";
import { fromPinned } from "./release";

const ISSUER = "kubestead";
/** Of the Certificate, and of its Secret. */
export const WILDCARD = "kubestead-wildcard";

export function certManager(settings: Settings): Addon {
  const { chart, acme } = settings.https!;
  const proxy = proxyOf(settings);
  // A router that answers for the domain itself would never show the record that the ACME server looks for.
  const resolvers = acme && { dns01RecursiveNameservers: acme.resolvers.join(), dns01RecursiveNameserversOnly: true };
  const extraEnv = Object.entries(proxy ? proxyEnvironment(proxy) : {}).map(([name, value]) => ({ name, value }));
  const release = {
    name: OUR_RELEASES.https,
    namespace: OUR_RELEASES.https,
    ...fromPinned(chart, proxy && acme && { extraEnv }),
    values: { crds: { enabled: true }, ...resolvers },
    needs: [],
  };
  return { release, documents: [], proofs: [] };
}

/** `ownCa` is given unless the settings have `acme`. */
export function wildcard(settings: Settings, ownCa?: { certificate: string; key: string }): Addon {
  const { domain, acme } = settings.https!;
  const chart = usersCertManager(settings.charts);
  // A ClusterIssuer reads Secrets in cert-manager's own namespace alone.
  const namespace = chart ? (settings.charts[chart]!.namespace ?? chart) : OUR_RELEASES.https;
  const [secrets, spec] = ownCa
    ? [
        [secretObject(namespace, "kubestead-ca", { "tls.crt": ownCa.certificate, "tls.key": ownCa.key })],
        { ca: { secretName: "kubestead-ca" } },
      ]
    : acmeIssuer(acme!, namespace);
  const objects: KubeObject[] = [
    ...secrets,
    { apiVersion: "cert-manager.io/v1", kind: "ClusterIssuer", metadata: { name: ISSUER }, spec },
    {
      apiVersion: "cert-manager.io/v1",
      kind: "Certificate",
      metadata: { namespace: "kube-system", name: WILDCARD },
      spec: { secretName: WILDCARD, dnsNames: [`*.${domain}`], issuerRef: { kind: "ClusterIssuer", name: ISSUER } },
    },
  ];
  const store = {
    apiVersion: "traefik.io/v1alpha1",
    kind: "TLSStore",
    metadata: { namespace: "kube-system", name: "default" },
    spec: { defaultCertificate: { secretName: WILDCARD } },
  };
  const isServed = hasTraefik(settings.kubernetes);
  const variables = {
    DOMAIN: domain,
    ISSUER,
    WILDCARD,
    SIGNER: digest(ownCa?.certificate ?? acme!.server),
    OWN_CA: ownCa?.certificate ?? "",
    HAS_TRAEFIK: Number(isServed),
    // With other addresses, Traefik may have another.
    NONCE: digest(settings.loadBalancer?.addresses),
  };
  return {
    documents: [...objects, ...(isServed ? [store] : [])].map(documentOf),
    proofs: [],
    step: { name: "apply_https", library: "https", variables },
  };
}

function acmeIssuer(acme: NonNullable<HttpsSettings["acme"]>, namespace: string): [KubeObject[], object] {
  const { email, server, ca, cloudflare, rfc2136, solver } = acme;
  const login = cloudflare?.apiToken ?? rfc2136?.secret;
  const reference = { name: "kubestead-dns", key: "secret" };
  const dns01 = {
    cloudflare: cloudflare && { apiTokenSecretRef: reference },
    rfc2136: rfc2136 && {
      nameserver: rfc2136.nameserver,
      tsigKeyName: rfc2136.keyName,
      tsigAlgorithm: rfc2136.algorithm,
      tsigSecretSecretRef: reference,
    },
  };
  const account = { email, server, caBundle: ca && btoa(ca.join("")), privateKeySecretRef: { name: "kubestead-acme" } };
  return [
    login ? [secretObject(namespace, reference.name, { [reference.key]: login })] : [],
    { acme: { ...account, solvers: [solver ?? { dns01 }] } },
  ];
}
