// @ts-expect-error: it ships CommonJS too, but describes only its ES module.
import { stringify } from "smol-toml";
import { bareMirrors, withoutMirrors } from "../../settings/mirrors";
import type { Settings } from "../../settings/schema";
import type { Member, NodeFile } from "../contract";
import { registriesOf } from "../registries";
import { imageRepository } from "./config";

type Table = Record<string, unknown>;
type Registries = Settings["kubernetes"]["registries"];

const HOSTS_FOLDER = "/etc/kubernetes/kubestead/registries";

/** Version 2 of containerd's format, which 1.6 to 2.x all read. */
export function containerdFiles(member: Member): NodeFile[] {
  const { settings } = member;
  // A mirror with no endpoint means something only to k3s.
  const { registries, kubeadm } = withoutMirrors(settings, bareMirrors(settings)).kubernetes;
  const logins = Object.entries(registriesOf(member).configs).flatMap(([host, { auth }]) =>
    auth ? [[host, { auth }]] : [],
  );
  const cri = {
    sandbox_image: `${imageRepository(settings)}/pause:3.10`,
    cni: { bin_dir: "/opt/cni/bin", conf_dir: "/etc/cni/net.d" },
    containerd: { runtimes: { runc: { runtime_type: "io.containerd.runc.v2", options: { SystemdCgroup: true } } } },
    registry: { config_path: HOSTS_FOLDER, configs: Object.fromEntries(logins) as Table },
  };
  const config = { version: 2, plugins: { "io.containerd.grpc.v1.cri": merged(cri, kubeadm?.containerd ?? {}) } };
  const names = new Set([...Object.keys(registries.mirrors), ...Object.keys(registries.configs)]);
  return [
    { path: "/etc/containerd/config.toml", mode: "0600", content: stringify(config) },
    ...[...names].toSorted().map((name) => ({
      path: `${HOSTS_FOLDER}/${name === "*" ? "_default" : name}/hosts.toml`,
      mode: "0600",
      content: stringify(hosts(name, registries)),
    })),
  ];
}

/** Mirrors are tried in order, and the registry itself last. */
function hosts(name: string, registries: Registries): Table {
  const mirrors = (registries.mirrors[name] ?? registries.mirrors["*"])?.endpoint ?? [];
  const host = mirrors.map((url) => {
    const { host, pathname } = new URL(url);
    const options = { capabilities: ["pull", "resolve"], override_path: pathname !== "/" };
    return [url, { ...options, ...certificates(host, registries) }];
  });
  return { ...certificates(name, registries), host: Object.fromEntries(host) as Table };
}

function certificates(host: string, { configs }: Registries): Table {
  const { ca_file, cert_file, key_file, insecure_skip_verify } = configs[host]?.tls ?? {};
  return { ca: ca_file, client: cert_file && [[cert_file, key_file ?? ""]], skip_verify: insecure_skip_verify };
}

function isTable(value: unknown): value is Table {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function merged(base: unknown, overlay: unknown): unknown {
  if (!isTable(base) || !isTable(overlay)) return overlay;
  return { ...base, ...Object.fromEntries(Object.keys(overlay).map((key) => [key, merged(base[key], overlay[key])])) };
}
