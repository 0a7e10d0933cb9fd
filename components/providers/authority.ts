import { KeyObject, webcrypto } from "node:crypto";
import type { Provider } from "../pulumi/provider-values";

export interface Authority {
  /** As PEM. */
  certificate: string;
  /** Secret. */
  key: string;
}

interface AuthorityInputs extends Partial<Authority> {
  commonName: string;
  /** It can then vouch for no name outside this one. */
  domain?: string;
}

const YEARS = 20;
const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };

async function make({ commonName, domain }: AuthorityInputs): Promise<Authority> {
  // Loaded here, since few runs need them.
  const [x509, asn1, { AsnConvert }] = await Promise.all([
    import("@peculiar/x509"),
    import("@peculiar/asn1-x509"),
    import("@peculiar/asn1-schema"),
  ]);
  const subtrees = (
    ...names: ConstructorParameters<typeof asn1.GeneralName>[0][]
  ): InstanceType<typeof asn1.GeneralSubtrees> =>
    new asn1.GeneralSubtrees(names.map((name) => new asn1.GeneralSubtree({ base: new asn1.GeneralName(name) })));
  const constraints = new asn1.NameConstraints({
    permittedSubtrees: subtrees({ dNSName: domain }),
    excludedSubtrees: subtrees({ iPAddress: "0.0.0.0/0" }, { iPAddress: "::/0" }),
  });
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const { keyCertSign, cRLSign, digitalSignature } = x509.KeyUsageFlags;
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    name: [{ CN: [commonName] }],
    notBefore: new Date(Date.now() - 86_400_000),
    notAfter: new Date(Date.now() + YEARS * 365 * 86_400_000),
    keys,
    signingAlgorithm: ALGORITHM,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(keyCertSign | cRLSign | digitalSignature, true),
      // k3s tells by this whether a certificate is still of its CA.
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
      ...(domain ? [new x509.Extension(asn1.id_ce_nameConstraints, true, AsnConvert.serialize(constraints))] : []),
    ],
  });
  const key = KeyObject.from(keys.privateKey).export({ type: "sec1", format: "pem" }).toString();
  return { certificate: `${certificate.toString("pem")}\n`, key };
}

/** A CA that lives in state. The tls provider cannot limit one to a domain. */
export const authority: Provider<AuthorityInputs, Authority> = {
  kind: "Authority",
  diff(_id, olds, news) {
    const isOther = (olds as AuthorityInputs).domain !== news.domain;
    return Promise.resolve({ changes: isOther, replaces: isOther ? ["domain"] : [] });
  },
  create: async (inputs) => ({ id: "authority", outs: { ...inputs, ...(await make(inputs)) } }),
  update: (_id, olds, inputs) => Promise.resolve({ outs: { ...olds, ...inputs } }),
};
