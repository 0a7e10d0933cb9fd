import { type Lab, versions } from "../lab";
import { kubeadmSettings, kubeadmVersions } from "../lab/kubeadm";

/** What the life tests need to know of a distribution. */
export interface Flavour {
  name: string;
  /** Two releases a minor version apart, as a kubelet reports them. */
  versions: { previous: string; current: string };
  /** Settings laid over the london-a stack. */
  settings(lab: Lab): Record<string, unknown>;
  /** Its path on a server. */
  adminKubeconfig: string;
  /** A command, run as root on a server, that prints etcd's member list as JSON. */
  listMembers: string;
  /** A command, run as root on the first server, that prints the names of its snapshots. */
  listSnapshots: string;
  /** The path of one that the node needs. */
  certificates: { server: string; worker: string };
  /** A command, run as root on a server, after which it runs on certificates that last this long. */
  shortenCertificates(minutes: number): string;
}

const k3sEtcd = "/var/lib/rancher/k3s/server/tls/etcd";

export const k3s: Flavour = {
  name: "k3s",
  versions,
  settings: () => ({}),
  adminKubeconfig: "/etc/rancher/k3s/k3s.yaml",
  listMembers: `curl -sS --cacert ${k3sEtcd}/server-ca.crt --cert ${k3sEtcd}/client.crt --key ${k3sEtcd}/client.key -d '{}' https://127.0.0.1:2379/v3/cluster/member/list`,
  listSnapshots: "ls /var/lib/rancher/k3s/server/db/snapshots",
  certificates: { server: `${k3sEtcd}/client.crt`, worker: "/var/lib/rancher/k3s/agent/client-kubelet.crt" },
  shortenCertificates: (minutes) => `set -e
    echo CATTLE_NEW_SIGNED_CERT_EXPIRATION_DAYS=${minutes / 1440} >/etc/default/k3s
    systemctl stop k3s; k3s certificate rotate; systemctl start k3s; rm /etc/default/k3s`,
};

const kubeadmEtcd = "/etc/kubernetes/pki/etcd";

export const kubeadm: Flavour = {
  name: "kubeadm",
  versions: kubeadmVersions,
  settings: kubeadmSettings,
  adminKubeconfig: "/etc/kubernetes/admin.conf",
  listMembers: `curl -sS --cacert ${kubeadmEtcd}/ca.crt --cert ${kubeadmEtcd}/peer.crt --key ${kubeadmEtcd}/peer.key -d '{}' https://127.0.0.1:2379/v3/cluster/member/list`,
  listSnapshots: "ls /var/backups/etcd",
  certificates: { server: `${kubeadmEtcd}/server.crt`, worker: "/var/lib/kubelet/pki/kubelet-client-current.pem" },
  shortenCertificates: (minutes) => `set -e
    sed 's/^kind: ClusterConfiguration$/&\\ncertificateValidityPeriod: ${minutes * 60}s/' /etc/kubernetes/kubestead/kubeadm.yaml >/root/short.yaml
    kubeadm certs renew all --config /root/short.yaml; pkill -KILL kube-apiserver`,
};

export const flavours: Flavour[] = [k3s, kubeadm];
