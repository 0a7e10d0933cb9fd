// The files by which apt and every other program on a machine use `proxy` and `guest.trustedCas`.
import type { NodeFile } from "../distribution/contract";
import { proxyOf } from "../settings/proxy-environment";
import type { Settings } from "../settings/schema";

/** One that is not needed has no content. */
export function wayOutFiles(settings: Settings): NodeFile[] {
  return [
    aptProxy(settings),
    { path: "/usr/local/share/ca-certificates/kubestead.crt", mode: "0644", content: cas(settings) },
  ];
}

/** cloud-init may install packages before any script of ours has run. The next rebuild of the bundle undoes the second. */
export function egressAtFirstBoot(settings: Settings): Record<string, unknown> {
  const { path, mode: permissions, content } = aptProxy(settings);
  const files = [
    { path, permissions, content },
    { path: "/etc/ssl/certs/ca-certificates.crt", append: true, content: cas(settings) },
  ].filter((file) => file.content);
  return files.length > 0 ? { write_files: files } : {};
}

export function fileList(files: NodeFile[]): string[] {
  return files.flatMap(({ path, mode, content }) => [path, mode, content]);
}

function cas({ guest }: Settings): string {
  return guest.trustedCas?.join("") ?? "";
}

/** For the daily updates too. apt knows exceptions by host alone. */
function aptProxy(settings: Settings): NodeFile {
  const proxy = proxyOf(settings);
  const direct = settings.proxy?.noProxy.filter((entry) => /^\w[\w.-]*$/.test(entry)) ?? [];
  const lines = (proxy ? (["http", "https"] as const) : []).flatMap((scheme) => [
    `Acquire::${scheme}::Proxy "${proxy![scheme] || "DIRECT"}";\n`,
    ...direct.map((host) => `Acquire::${scheme}::Proxy::${host} "DIRECT";\n`),
  ]);
  const content = lines.join("");
  return { path: "/etc/apt/apt.conf.d/53kubestead-proxy", mode: content.includes("@") ? "0600" : "0644", content };
}
