import type { Settings } from "../settings/schema";
import type { NodeFile } from "./contract";

/** guest/proxy.sh keeps the file that these name, and removes it with the proxy. */
export function proxyDropIns({ proxy }: Settings, services: string[]): NodeFile[] {
  return (proxy ? services : []).map((service) => ({
    path: `/etc/systemd/system/${service}.service.d/20-kubestead-proxy.conf`,
    mode: "0644",
    content: "[Service]\nEnvironmentFile=-/etc/kubestead/proxy.env\n",
  }));
}
