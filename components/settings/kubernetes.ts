import { z } from "zod";
import { cidr, hostAddress, ipAddress } from "./addresses";
import { password } from "./credentials";
import { flag, line, list, matching, normal, oneOf, refuse, verbatim, webAddress } from "./fields";
import { join } from "./join";
import { oidc } from "./oidc";

/** The normal form leaves out `+k3s1`, which is what a bare version means for k3s. */
const version = line((text) => {
  const match = /^v?(1\.\d+\.\d+)(?:(?:[+-]|%2b)k3s(\d+))?$/i.exec(text);
  if (match) return `v${match[1]}${match[2] && match[2] !== "1" ? `+k3s${match[2]}` : ""}`;
  const cause = /^[a-z]+$/i.test(text)
    ? "a channel moves, and would upgrade the cluster unasked"
    : "not an exact release";
  return refuse(`${cause}; name a release such as v1.36.4+k3s1`);
});

export const hostname = line((text) =>
  z.hostname().safeParse(text).success && !ipAddress.safeParse(text).success
    ? text.toLowerCase().replace(/\.$/, "")
    : refuse("give a DNS name such as k8s.example.com, with no scheme or port"),
);

const mirror = z.strictObject({
  endpoint: list(line((text) => (text.includes("://") ? text : `https://${text}`).replace(/\/+$/, "")))
    .optional()
    .describe("Addresses to try before the registry itself. With none, k3s's `embedded-registry` shares its images."),
  rewrite: z.record(z.string(), verbatim).optional().describe("Image name patterns and their replacements."),
});

const registries = z.strictObject({
  mirrors: z
    .record(
      z.string(),
      z.preprocess((given: z.input<typeof mirror> | null | "") => given || {}, mirror),
    )
    .prefault({})
    .describe("Mirrors by registry, such as `docker.io`."),
  configs: z
    .record(
      z.string(),
      z.strictObject({
        auth: z
          .strictObject({ username: line().describe("User name."), password: password.describe("Password or token.") })
          .optional()
          .describe("Login."),
        tls: z
          .strictObject({
            ca_file: line().optional().describe("Path of the registry's CA on the node."),
            cert_file: line().optional().describe("Path of a client certificate."),
            key_file: line().optional().describe("Path of its key."),
            insecure_skip_verify: flag.optional().describe("Accept any certificate."),
          })
          .optional()
          .describe("Certificates."),
      }),
    )
    .prefault({})
    .describe("Logins and certificates by registry or mirror host."),
});

const option = z.union([verbatim, z.number(), z.boolean()]);
export const optionMap = z.record(
  z.string(),
  z.union([option, z.array(option)], { error: "give one value, or a list of `key=value` texts" }),
);
const options = optionMap.prefault({});

const fields = z.record(z.string(), z.json(), { error: "give a map of fields, not text" });

const kubeadm = z.strictObject({
  podNetwork: matching(
    /^(routes|none|(https?:\/\/|\/)\S+)$/,
    "give routes, none, a manifest's URL, or its path on the first server",
  )
    .optional()
    .describe("`routes` (the default), `none` for one from a chart, or a manifest's URL or path on the first server."),
  kubelet: fields.optional().describe("Fields of every node's KubeletConfiguration."),
  kubeProxy: fields.optional().describe("Fields of the KubeProxyConfiguration, when the cluster is made."),
  containerd: fields.optional().describe("Merged into the `io.containerd.grpc.v1.cri` table of containerd's config."),
  ignorePreflightErrors: list(
    line((name) => (name.toLowerCase() === "all" ? refuse("name each check, such as Swap or NumCPU") : name)),
  )
    .prefault([])
    .describe("Checks of kubeadm's that may fail, such as `NumCPU`."),
});

export const kubernetes = z.strictObject({
  distribution: oneOf("k3s", "kubeadm").prefault("k3s").describe("Which Kubernetes to install."),
  version: version
    .optional()
    .describe("An exact release, such as `v1.36.4+k3s1`, or `v1.36.4` for kubeadm. Every cluster needs one."),
  podCidr: cidr.prefault("10.42.0.0/16").describe("Addresses of pods."),
  serviceCidr: cidr.prefault("10.43.0.0/16").describe("Addresses of services."),
  apiAddress: line(hostAddress).optional().describe("A free address that floats among the servers."),
  apiHostname: hostname.optional().describe("A DNS name of yours for the API, used in the kubeconfig."),
  mirror: normal(webAddress, (url) => url.replace(/\/+$/, ""))
    .optional()
    .describe("Where nodes download releases, laid out like the project's own download site."),
  imageRepository: line((text) =>
    /^[a-z0-9][\w.-]*(:\d+)?(\/[a-z0-9][a-z0-9._-]*)*\/?$/.test(text)
      ? text.replace(/\/$/, "")
      : refuse("give a host and a path with no scheme, such as registry.example.com/kubernetes"),
  )
    .optional()
    .describe("kubeadm only: where Kubernetes' own images come from. Default: `registry.k8s.io`."),
  registries: registries.prefault({}).describe("Image registries, in the shape of k3s's `registries.yaml`."),
  serverConfig: options.describe(
    "More keys for the servers' `config.yaml`. kubeadm takes `tls-san` and the `-arg` keys.",
  ),
  agentConfig: options.describe("More keys for the workers' `config.yaml`. kubeadm takes `kubelet-arg`."),
  oidc: oidc.optional().describe("Let people log in through an OpenID Connect provider."),
  kubeadm: kubeadm.optional().describe("What only kubeadm takes."),
  join: join
    .optional()
    .describe(
      "A cluster that exists already, in place of `controlPlane`: a map, or a `kubeadm join` line as a secret.",
    ),
});

/** What the user has under k3s's `disable`. */
export function disabledParts({ serverConfig }: z.output<typeof kubernetes>): string[] {
  return String(serverConfig.disable ?? "").match(/[^\s,]+/g) ?? [];
}

/** The key of `serverConfig` that names a Secret with all of S3's settings. */
export const S3_SECRET = "etcd-s3-config-secret";
