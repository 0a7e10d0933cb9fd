// `npm run docs` writes this file from schema.ts.
import type { Input } from "@pulumi/pulumi";

/** Settings as people write them: a stack's config, or a component's args. */
export type ClusterArgs = {
  /** Prefix of every VM, file and node name. Default: the stack's name. */
  name?: string | number;
  /** The Proxmox VE hosts. */
  proxmox?: ProxmoxConfig;
  /** A libvirt host, in place of `proxmox`. */
  libvirt?: LibvirtConfig;
  /** Needed when any address is static. */
  network?: NetworkConfig;
  /** Who may reach the nodes' ports. Default: anyone. */
  firewall?: FirewallConfig;
  /** An HTTP proxy, for machines that have no other way out. */
  proxy?: ProxyConfig;
  /** What new machines start from: one of `url`, `file` and `template`. */
  image?: ImageConfig;
  /** The cluster. */
  kubernetes?: KubernetesConfig;
  /** Set-up of every machine, clones included. */
  guest?: GuestConfig;
  /** The servers. */
  controlPlane?: ControlPlaneConfig;
  /** Pools of workers, by name. */
  workers?: Record<string, WorkersConfig>;
  /** A template whose clones join by themselves. */
  workerTemplate?: WorkerTemplateConfig;
  /** Helm charts, by the name of the release. */
  charts?: Record<string, ChartsConfig>;
  /** Addresses on your network for Services, through MetalLB. */
  loadBalancer?: LoadBalancerConfig;
  /** Volumes on Proxmox's storages, which outlive any node. */
  volumes?: VolumesConfig;
  /** One wildcard certificate for every Ingress, through cert-manager. */
  https?: HttpsConfig;
  /** Add and remove clones of the template as pods need them. */
  autoscaler?: AutoscalerConfig;
  /** Install Flux, and keep the cluster as a git repository describes it. */
  flux?: FluxConfig;
  /** Your own objects: YAML texts, maps, paths of files or folders, globs, or `{url, checksum}`. */
  manifests?: Input<string> | Record<string, unknown> | (Input<string> | Record<string, unknown>)[];
  /** Backups of every claim's data and of the cluster's objects, in an S3 bucket. */
  backup?: BackupConfig;
  /** Bring the cluster back from `backup`: a backup's id, once; or `latest`, wherever there is no cluster. */
  restoreFrom?: string | number;
  /** Fill a new cluster's claims from the backups of another. */
  copyFrom?: CopyFromConfig;
  /** Routine work. Removing a key of it patches and rebuilds nothing. */
  maintenance?: MaintenanceConfig;
  /** Consent to lose a node's data, as the refusal prints it: `<node>@<digest>`. An entry is for one loss. */
  discardVolumesOn?: string | number | (string | number)[];
  /** The same for a bound claim or volume that an edit of `manifests` or `charts` deletes: `<Kind>/<name>@<digest>`. */
  discardObjects?: string | number | (string | number)[];
  /** Raise a number by one to replace that credential. */
  rotate?: RotateConfig;
  /** The longest waits on machines. */
  timeouts?: TimeoutsConfig;
  /** An SSH host through which nodes are reached. */
  bastion?: BastionConfig;
  /** A playbook to run on the fixed nodes, again whenever it or they change. */
  ansible?: AnsibleConfig;
};

export type BackupConfig = {
  /** Where the restic repository is. */
  s3: BackupS3Config;
  /** Secret. It encrypts the repository. Without it, nothing can be restored. */
  password: Input<string>;
  /**
   * The longest that a backup or a restore may take.
   * @default "12h"
   */
  timeout?: string | number;
  /**
   * The image that reads and writes volumes. It needs restic and `sh`.
   * @default "restic/restic:0.18.1"
   */
  image?: string | number;
  /** Where servers download restic, laid out as its releases on GitHub. */
  mirror?: string | number;
  /**
   * When a backup begins, in cron form, by the servers' clocks.
   * @default "0 3 * * *"
   */
  schedule?: string | number;
  /** Which backups stay. The newest always does. */
  keep?: BackupKeepConfig;
  /** Secret. An address that is called after each whole backup, so that silence raises the alarm. */
  ping?: Input<string>;
  /**
   * The longest that pods are frozen for a claim's last pass.
   * @default "25s"
   */
  maxPause?: string | number;
  /** Exceptions, by `<namespace>/<claim>`, where `*` stands for any text. `false` leaves a claim out. */
  claims?: Record<string, string | number | boolean | BackupClaimsConfig>;
};

export type BackupS3Config = {
  /** The service's address; `http://` turns TLS off. Default: Amazon S3. */
  endpoint?: string | number;
  /** The bucket. */
  bucket: string | number;
  /** Its region. */
  region?: string | number;
  /** A folder in it. Default: the cluster's name. */
  folder?: string | number;
  /** Secret. Access key id. */
  accessKey: Input<string>;
  /** Secret. Secret access key. */
  secretKey: Input<string>;
};

export type BackupKeepConfig = {
  /**
   * Every backup of this many hours before the newest.
   * @default 48
   */
  hours?: string | number;
  /**
   * The last backup of each of this many days.
   * @default 7
   */
  daily?: string | number;
  /**
   * The same for weeks.
   * @default 4
   */
  weekly?: string | number;
  /**
   * The same for months.
   * @default 6
   */
  monthly?: string | number;
  /**
   * The same for years.
   * @default 0
   */
  yearly?: string | number;
};

export type BackupClaimsConfig = {
  /** A command to run first, with `sh` in the container that mounts the claim. */
  before?: string;
  /**
   * Stop the claim's pods for the last pass, and not only freeze them.
   * @default false
   */
  stop?: string | number | boolean;
  /**
   * `false` lets its pods write on, so the files are of no one instant.
   * @default true
   */
  freeze?: string | number | boolean;
  /**
   * Save it also when it had files and now has none.
   * @default false
   */
  mayBeEmpty?: string | number | boolean;
};

export type CopyFromConfig = {
  /** Where the other cluster's backups are. Its `folder` is that cluster's name, by default. */
  s3: CopyFromS3Config;
  /** Secret. It encrypts the repository. Without it, nothing can be restored. */
  password: Input<string>;
  /**
   * The longest that a backup or a restore may take.
   * @default "12h"
   */
  timeout?: string | number;
  /**
   * The image that reads and writes volumes. It needs restic and `sh`.
   * @default "restic/restic:0.18.1"
   */
  image?: string | number;
  /** Where servers download restic, laid out as its releases on GitHub. */
  mirror?: string | number;
  /**
   * Which backup: `latest`, an id, or the last before a time in UTC.
   * @default "latest"
   */
  at?: string | number;
};

export type CopyFromS3Config = {
  /** The service's address; `http://` turns TLS off. Default: Amazon S3. */
  endpoint?: string | number;
  /** The bucket. */
  bucket: string | number;
  /** Its region. */
  region?: string | number;
  /** A folder in it. Default: the cluster's name. */
  folder?: string | number;
  /** Secret. Access key id. */
  accessKey: Input<string>;
  /** Secret. Secret access key. */
  secretKey: Input<string>;
};

export type MaintenanceConfig = {
  /** Any text, such as `2027-01`. A new one upgrades each node's packages, and reboots those that ask for it. */
  patch?: string | number;
  /** A number for a node's name, a pool's name or `controlPlane`. Raise it to make those machines anew. */
  rebuild?: Record<string, string | number>;
  /** Proxmox hosts that are out of service. */
  hosts?: string | number | (string | number)[];
};

export type RotateConfig = {
  /**
   * The token that workers join with.
   * @default 0
   */
  agentToken?: string | number;
  /**
   * The key that kubestead logs in with.
   * @default 0
   */
  sshKey?: string | number;
  /**
   * The CA that signs logins, so that no earlier kubeconfig works.
   * @default 0
   */
  kubeconfig?: string | number;
  /**
   * The token that servers join with, and the key that encrypts Secrets.
   * @default 0
   */
  serverToken?: string | number;
  /**
   * The Proxmox tokens that kubestead makes for the CSI plugin and the autoscaler.
   * @default 0
   */
  addonTokens?: string | number;
};

export type TimeoutsConfig = {
  /**
   * For a machine to accept SSH.
   * @default "5m"
   */
  connect?: string | number;
  /**
   * For cloud-init, a download, or a node to become Ready.
   * @default "10m"
   */
  ready?: string | number;
  /**
   * For a node's pods to leave it.
   * @default "5m"
   */
  drain?: string | number;
};

export type BastionConfig = {
  /** Its name or address. */
  host: string | number;
  /**
   * Its SSH port.
   * @default 22
   */
  port?: string | number;
  /**
   * The login.
   * @default "root"
   */
  user?: string | number;
  /** Secret. Its key. Default: the SSH agent. */
  privateKey?: Input<string>;
  /** The bastion's public key, from `ssh-keyscan -t ed25519`. */
  hostKey: string;
};

export type AnsibleConfig = {
  /** Path of the playbook. */
  playbook: string | number;
  /**
   * When it runs.
   * @default "afterReady"
   */
  when?: "beforeInstall" | "afterReady";
};

export type ChartsConfig = {
  /** The chart's repository. */
  repo?: string | number;
  /** Its name in `repo`, an `oci://` address, or the path of a `.tgz`. */
  chart: string | number;
  /** Its exact version. Needed unless it is a file. */
  version?: string | number;
  /** Where it is installed. It is made if it is missing. Default: the name. */
  namespace?: string | number;
  /** Path of a values file, or a list, in which a later one wins. */
  valuesFile?: string | number | (string | number)[];
  /** Helm values, laid over the file's: a map or YAML text. Any may be secret. */
  values?: Input<string> | Record<string, unknown>;
  /** For a private repository or registry. */
  login?: ChartsLoginConfig;
  /** For an `oci://` registry that has no TLS. */
  plainHTTP?: string | number | boolean;
  /** Other charts that must be available first. */
  after?: string | number | (string | number)[];
  /**
   * Install it before nodes must be Ready, as a pod network needs.
   * @default false
   */
  bootstrap?: string | number | boolean;
};

export type ChartsLoginConfig = {
  /** User name. */
  username: string | number;
  /** Secret. Password or token. */
  password: Input<string>;
};

export type LoadBalancerConfig = {
  /** Free addresses in `network.subnet` or on a further card's network: a range `first-last`, a CIDR, or a list of them. */
  addresses: string | number | (string | number)[];
  /** The Helm chart. */
  chart?: LoadBalancerChartConfig;
};

export type LoadBalancerChartConfig = {
  /**
   * Where the Helm chart is pulled from.
   * @default "oci://quay.io/metallb/chart/metallb"
   */
  address?: string | number;
  /**
   * Its version.
   * @default "0.16.1"
   */
  version?: string | number;
  /** Helm values, laid over kubestead's own: a map or YAML text. */
  values?: Input<string> | Record<string, unknown>;
};

export type VolumesConfig = {
  /** Proxmox storages. Each gets a storage class `proxmox-<id>`, and the first is the default. */
  datastores: string | number | (string | number)[];
  /**
   * Include the volumes that are made from now on in Proxmox's backups of VMs.
   * @default true
   */
  backup?: string | number | boolean;
  /**
   * Whether a disk outlives its claim.
   * @default "Retain"
   */
  reclaimPolicy?: "Retain" | "Delete";
  /** Secret. A Proxmox token for the plugin. Default: kubestead makes a role, user and token. */
  apiToken?: Input<string> | VolumesApiTokenConfig;
  /** The API as pods reach it. Default: the `proxmox.endpoint` that answers, by its address if its name is bare. */
  endpoint?: string | number;
  /** The VM id in the volumes' names. Default: the cluster's own. */
  ownerId?: string | number;
  /** The Helm chart. */
  chart?: VolumesChartConfig;
};

export type VolumesApiTokenConfig = {
  /** As a map: `user@realm!name`. */
  id: string;
  /** Secret. As a map: the UUID. */
  secret: Input<string>;
};

export type VolumesChartConfig = {
  /**
   * Where the Helm chart is pulled from.
   * @default "oci://ghcr.io/sergelogvinov/charts/proxmox-csi-plugin"
   */
  address?: string | number;
  /**
   * Its version.
   * @default "0.5.9"
   */
  version?: string | number;
  /** Helm values, laid over kubestead's own: a map or YAML text. */
  values?: Input<string> | Record<string, unknown>;
};

export type HttpsConfig = {
  /** The certificate is for every name directly under it. */
  domain: string | number;
  /** Get the certificate from an ACME server. Default: from a CA of the stack's own. */
  acme?: HttpsAcmeConfig;
  /** The Helm chart. */
  chart?: HttpsChartConfig;
};

export type HttpsAcmeConfig = {
  /** The account's address. */
  email: string | number;
  /**
   * The directory of the ACME server. Default: Let's Encrypt.
   * @default "https://acme-v02.api.letsencrypt.org/directory"
   */
  server?: string | number;
  /** The CA of that server's own certificate, if it is a private one. */
  ca?: string | string[];
  /** For a domain whose DNS is at Cloudflare. */
  cloudflare?: HttpsAcmeCloudflareConfig;
  /** For a name server that takes dynamic updates, such as BIND or Knot. */
  rfc2136?: HttpsAcmeRfc2136Config;
  /** Any other DNS-01 solver, as cert-manager takes it. Bring its Secret under `manifests`. */
  solver?: Record<string, unknown>;
  /** The name servers that cert-manager checks its record with. They must see the public zone. */
  resolvers?: string | number | (string | number)[];
};

export type HttpsAcmeCloudflareConfig = {
  /** Secret. A token that may edit the zone's DNS. */
  apiToken: Input<string>;
};

export type HttpsAcmeRfc2136Config = {
  /** The server that takes the updates. */
  nameserver: string | number;
  /** The name of the TSIG key. */
  keyName: string | number;
  /**
   * Its algorithm.
   * @default "HMACSHA256"
   */
  algorithm?: string | number;
  /** Secret. Its secret, in base64. */
  secret: Input<string>;
};

export type HttpsChartConfig = {
  /**
   * Where the Helm chart is pulled from.
   * @default "oci://quay.io/jetstack/charts/cert-manager"
   */
  address?: string | number;
  /**
   * Its version.
   * @default "v1.21.3"
   */
  version?: string | number;
  /** Helm values, laid over kubestead's own: a map or YAML text. */
  values?: Input<string> | Record<string, unknown>;
};

export type AutoscalerConfig = {
  /** The most nodes that it may add. */
  maxNodes: string | number;
  /**
   * The spare capacity that must be left after a node is removed.
   * @default 0.2
   */
  headroom?: string | number;
  /** Secret. A Proxmox token for it. Default: kubestead makes a role, user and token. */
  apiToken?: Input<string> | AutoscalerApiTokenConfig;
  /** The API as pods reach it. Default: the `proxmox.endpoint` that answers, by its address if its name is bare. */
  endpoint?: string | number;
  /** Let it skip the check of the API's certificate. Default: `proxmox.insecure`. */
  insecure?: string | number | boolean;
  /**
   * Change it to have every autoscaled node replaced.
   * @default 0
   */
  revision?: string | number;
  /** The Helm chart. */
  chart?: AutoscalerChartConfig;
};

export type AutoscalerApiTokenConfig = {
  /** As a map: `user@realm!name`. */
  id: string;
  /** Secret. As a map: the UUID. */
  secret: Input<string>;
};

export type AutoscalerChartConfig = {
  /**
   * Where the Helm chart is pulled from.
   * @default "oci://ghcr.io/jedrw/kproximate"
   */
  address?: string | number;
  /**
   * Its version.
   * @default "0.3.1"
   */
  version?: string | number;
  /** Helm values, laid over kubestead's own: a map or YAML text. */
  values?: Input<string> | Record<string, unknown>;
};

export type FluxConfig = {
  /** The git repository, over HTTPS or SSH. */
  url: string | number;
  /**
   * The branch to follow.
   * @default "main"
   */
  branch?: string | number;
  /**
   * The folder to apply.
   * @default "./"
   */
  path?: string | number;
  /** The login for a private repository. */
  secret?: FluxSecretConfig;
  /** The Helm chart. */
  chart?: FluxChartConfig;
};

export type FluxSecretConfig = {
  /**
   * The login, over HTTPS.
   * @default "git"
   */
  username?: string | number;
  /** Secret. Its password or access token. */
  password?: Input<string>;
  /** Secret. A deploy key, over SSH. */
  privateKey?: Input<string>;
  /** The git host's keys, from `ssh-keyscan`. Needed over SSH. */
  knownHosts?: string;
};

export type FluxChartConfig = {
  /**
   * Where the Helm chart is pulled from.
   * @default "oci://ghcr.io/fluxcd-community/charts/flux2"
   */
  address?: string | number;
  /**
   * Its version.
   * @default "2.18.3"
   */
  version?: string | number;
  /** Helm values, laid over kubestead's own: a map or YAML text. */
  values?: Input<string> | Record<string, unknown>;
};

export type ProxmoxConfig = {
  /** The API's address, such as `https://pve:8006`. Of a list, the first that answers is used. */
  endpoint: string | number | (string | number)[];
  /** Secret. `user@realm!name=secret`. Default: `PROXMOX_VE_API_TOKEN`. */
  apiToken?: Input<string> | ProxmoxApiTokenConfig;
  /** The CA of the API's certificate: PEM text, or the path of its file. */
  ca?: string | string[];
  /**
   * Skip the check of the API's certificate.
   * @default false
   */
  insecure?: string | number | boolean;
  /** The hosts that machines are spread over. */
  hosts: string | number | (string | number)[];
  /**
   * Storage for the disks of new machines.
   * @default "local-lvm"
   */
  diskDatastore?: string | number;
  /**
   * File storage for cloud-init snippets.
   * @default "local"
   */
  snippetDatastore?: string | number;
  /** File storage for the cloud image. Default: `snippetDatastore`. */
  imageDatastore?: string | number;
  /**
   * The bridge that machines are plugged into.
   * @default "vmbr0"
   */
  bridge?: string | number;
  /** VLAN tag of every machine. */
  vlan?: string | number;
  /** MTU of every machine's first card. The bridge must carry it. */
  mtu?: string | number;
  /** Resource pool for every VM. It is made if it is missing, and never removed. */
  pool?: string | number;
  /** Tags for every VM. */
  tags?: string | number | (string | number)[];
  /** Time allowed for Proxmox's tasks. */
  timeouts?: ProxmoxTimeoutsConfig;
  /**
   * Check the settings against Proxmox first. Turn it off under Pulumi mocks.
   * @default true
   */
  preflight?: string | number | boolean;
  /** Login for uploading snippets. `false` uses the API token alone: no snippets, so no worker template. */
  ssh?: string | number | boolean | ProxmoxSshConfig;
};

export type ProxmoxApiTokenConfig = {
  /** As a map: `user@realm!name`. */
  id: string;
  /** Secret. As a map: the UUID. */
  secret: Input<string>;
};

export type ProxmoxTimeoutsConfig = {
  /**
   * Longest wait for a download, a new VM or a clone.
   * @default "30m"
   */
  create?: string | number;
  /**
   * Longest wait for a VM to stop before it is deleted.
   * @default "5m"
   */
  delete?: string | number;
};

export type ProxmoxSshConfig = {
  /**
   * Login on the Proxmox hosts. It must be able to write the snippets folder.
   * @default "root"
   */
  user?: string | number;
  /** Secret. Its key. With neither key nor password, the SSH agent is used. */
  privateKey?: Input<string>;
  /** Secret. Its password. */
  password?: Input<string>;
  /** SSH details by host name. */
  hosts?: Record<string, ProxmoxSshHostsConfig>;
};

export type ProxmoxSshHostsConfig = {
  /** Where to reach the host. Default: its address as Proxmox reports it. */
  address?: string | number;
  /**
   * Its SSH port.
   * @default 22
   */
  port?: string | number;
  /** Its public key, for a machine that has never seen it. */
  hostKey?: string;
};

export type LibvirtConfig = {
  /**
   * This machine, or another as `qemu+ssh://user@host/system`.
   * @default "qemu:///system"
   */
  uri?: string | number;
  /**
   * The directory pool for every volume. It is made if it is missing.
   * @default "kubestead"
   */
  pool?: string | number;
  /** Its directory on the host. Default: `/var/lib/libvirt/images/<pool>`. */
  poolPath?: string | number;
  /** The libvirt network that machines are plugged into. Default: `default`. */
  network?: string | number;
  /** A bridge of the host, in place of `network`. */
  bridge?: string | number;
  /**
   * Add a SPICE display on the host's loopback address, from each VM's next start.
   * @default false
   */
  spice?: string | number | boolean;
  /**
   * Emulate the CPU even where the host offers KVM.
   * @default false
   */
  emulate?: string | number | boolean;
  /**
   * Longest wait for a VM to shut down for new hardware.
   * @default "3m"
   */
  shutdownTimeout?: string | number;
};

export type NetworkConfig = {
  /** The range that static addresses lie in. */
  subnet: string | number;
  /** Its router. */
  gateway: string | number;
  /** Name servers of new machines with a static address. Default: the host's own. */
  dns?: string | number | (string | number)[];
  /** The DNS search domains of new machines. Default: the host's own, or those of the lease. */
  searchDomains?: string | number | (string | number)[];
};

export type FirewallConfig = {
  /** The addresses and ranges that may log in. Pulumi's own, or the bastion's, must be among them. */
  ssh: string | number | (string | number)[];
  /** Those that may reach the Kubernetes API, beside nodes and pods. */
  api: string | number | (string | number)[];
  /** Those that may reach a Service's node port, beside nodes and pods. */
  nodePorts?: string | number | (string | number)[];
  /** Where the nodes are that have no static address in this stack. Default: their whole subnet. */
  nodes?: string | number | (string | number)[];
};

export type ProxyConfig = {
  /** Secret. The proxy for `http://` addresses, such as `http://proxy.example.com:3128`. */
  http?: Input<string>;
  /** Secret. The proxy for `https://` addresses. Default: `http`. */
  https?: Input<string>;
  /** Hosts, domains and ranges to reach directly, besides the nodes and the cluster's own. */
  noProxy?: string | number | (string | number)[];
  /** The login, unless it is in the addresses. */
  username?: string | number;
  /** Secret. Its password. */
  password?: Input<string>;
};

export type ImageConfig = {
  /** A Debian or Ubuntu cloud image to download. */
  url?: string | number;
  /** Its SHA-256 or SHA-512 sum. */
  checksum?: string | number;
  /** A cloud image on the machine that runs Pulumi. */
  file?: string | number;
  /** The name or id of an existing Proxmox template to clone. */
  template?: string | number;
};

export type KubernetesConfig = {
  /**
   * Which Kubernetes to install.
   * @default "k3s"
   */
  distribution?: "k3s" | "kubeadm";
  /** An exact release, such as `v1.36.4+k3s1`, or `v1.36.4` for kubeadm. Every cluster needs one. */
  version?: string | number;
  /**
   * Addresses of pods.
   * @default "10.42.0.0/16"
   */
  podCidr?: string | number;
  /**
   * Addresses of services.
   * @default "10.43.0.0/16"
   */
  serviceCidr?: string | number;
  /** A free address that floats among the servers. */
  apiAddress?: string | number;
  /** A DNS name of yours for the API, used in the kubeconfig. */
  apiHostname?: string | number;
  /** Where nodes download releases, laid out like the project's own download site. */
  mirror?: string | number;
  /** kubeadm only: where Kubernetes' own images come from. Default: `registry.k8s.io`. */
  imageRepository?: string | number;
  /** Image registries, in the shape of k3s's `registries.yaml`. */
  registries?: KubernetesRegistriesConfig;
  /** More keys for the servers' `config.yaml`. kubeadm takes `tls-san` and the `-arg` keys. */
  serverConfig?: Record<string, string | number | boolean | (string | number | boolean)[]>;
  /** More keys for the workers' `config.yaml`. kubeadm takes `kubelet-arg`. */
  agentConfig?: Record<string, string | number | boolean | (string | number | boolean)[]>;
  /** Let people log in through an OpenID Connect provider. */
  oidc?: KubernetesOidcConfig;
  /** What only kubeadm takes. */
  kubeadm?: KubernetesKubeadmConfig;
  /** A cluster that exists already, in place of `controlPlane`: a map, or a `kubeadm join` line as a secret. */
  join?: Input<string> | KubernetesJoinConfig;
};

export type KubernetesRegistriesConfig = {
  /** Mirrors by registry, such as `docker.io`. */
  mirrors?: Record<string, null | "" | KubernetesRegistriesMirrorsConfig>;
  /** Logins and certificates by registry or mirror host. */
  configs?: Record<string, KubernetesRegistriesConfigsConfig>;
};

export type KubernetesRegistriesMirrorsConfig = {
  /** Addresses to try before the registry itself. With none, k3s's `embedded-registry` shares its images. */
  endpoint?: string | number | (string | number)[];
  /** Image name patterns and their replacements. */
  rewrite?: Record<string, string>;
};

export type KubernetesRegistriesConfigsConfig = {
  /** Login. */
  auth?: KubernetesRegistriesConfigsAuthConfig;
  /** Certificates. */
  tls?: KubernetesRegistriesConfigsTlsConfig;
};

export type KubernetesRegistriesConfigsAuthConfig = {
  /** User name. */
  username: string | number;
  /** Secret. Password or token. */
  password: Input<string>;
};

export type KubernetesRegistriesConfigsTlsConfig = {
  /** Path of the registry's CA on the node. */
  ca_file?: string | number;
  /** Path of a client certificate. */
  cert_file?: string | number;
  /** Path of its key. */
  key_file?: string | number;
  /** Accept any certificate. */
  insecure_skip_verify?: string | number | boolean;
};

export type KubernetesOidcConfig = {
  /** The provider's address, exactly as its tokens name it. */
  issuer: string | number;
  /** The client that tokens are made for. */
  clientId: string | number;
  /** Secret. For a client that is not a public one. It makes `oidcKubeconfig` secret. */
  clientSecret?: Input<string>;
  /**
   * The claim that names the user.
   * @default "sub"
   */
  usernameClaim?: string | number;
  /**
   * The claim that lists their groups.
   * @default "groups"
   */
  groupsClaim?: string | number;
  /** The provider's CA, if it is a private one: PEM text, or a file's path. */
  ca?: string | string[];
  /** Further scopes for the login to ask for, such as `groups`. */
  scopes?: string | number | (string | number)[];
  /** For each group a ClusterRole, `{role, namespaces}`, or a list of them. */
  roles?: Record<
    string,
    | string
    | number
    | (string | number)[]
    | KubernetesOidcRolesConfig
    | (string | number | (string | number)[] | KubernetesOidcRolesConfig)[]
  >;
};

export type KubernetesOidcRolesConfig = {
  /** A ClusterRole. */
  role: string | number;
  /** Where it counts. One that is missing is made. */
  namespaces: string | number | (string | number)[];
};

export type KubernetesKubeadmConfig = {
  /** `routes` (the default), `none` for one from a chart, or a manifest's URL or path on the first server. */
  podNetwork?: string | number;
  /** Fields of every node's KubeletConfiguration. */
  kubelet?: Record<string, unknown>;
  /** Fields of the KubeProxyConfiguration, when the cluster is made. */
  kubeProxy?: Record<string, unknown>;
  /** Merged into the `io.containerd.grpc.v1.cri` table of containerd's config. */
  containerd?: Record<string, unknown>;
  /** Checks of kubeadm's that may fail, such as `NumCPU`. */
  ignorePreflightErrors?: string | number | (string | number)[];
};

export type KubernetesJoinConfig = {
  /** Its API, such as `https://10.0.0.5:6443`. */
  endpoint: Input<string>;
  /** Secret. Its agent token. For kubeadm: `sha256:<CA hash>::<bootstrap token>`. */
  token: Input<string>;
};

export type GuestConfig = {
  /**
   * The login on every machine, yours and kubestead's. It has sudo.
   * @default "kubestead"
   */
  user?: string | number;
  /** Public keys for that login: keys or paths of `.pub` files, or an `authorized_keys` file's text. */
  sshKeys?: string | string[];
  /** Secret. Its console password, from `openssl passwd -6`. */
  passwordHash?: Input<string>;
  /** Secret. A key that `image.template` already lets in, for one without cloud-init. */
  privateKey?: Input<string>;
  /** Packages to install with apt. Taking one off the list does not uninstall it. */
  packages?: string | number | (string | number)[];
  /** Files to write. Taking one off the list undoes it. */
  files?: GuestFilesConfig[];
  /** Run by bash as root before the join, and again when the list changes. */
  commands?: string | string[];
  /** The same, once the node is Ready. */
  afterJoin?: string | string[];
  /**
   * Install security updates daily with apt. It never reboots.
   * @default true
   */
  securityUpdates?: string | number | boolean;
  /** Merged into the cloud-config of each machine, at its first boot only. */
  cloudConfig?: Record<string, unknown>;
  /** Private CAs of a proxy, a mirror or a registry: PEM texts, or paths of their files. */
  trustedCas?: string | string[];
};

export type GuestFilesConfig = {
  /** Absolute path. Missing folders are made. */
  path: string | number;
  /** Secret. Its text, byte for byte. */
  content?: Input<string>;
  /** In place of `content`: the path of a file on the machine that runs Pulumi. */
  source?: string | number;
  /**
   * Permissions, in quotes.
   * @default "0644"
   */
  mode?: string;
  /**
   * `user` or `user:group`.
   * @default "root:root"
   */
  owner?: string | number;
};

export type ControlPlaneConfig = {
  /**
   * 1, 3 or 5 servers.
   * @default 1
   */
  count?: string | number;
  /** The first address of a run, one per server, or `dhcp` for a lone server. */
  address?: string | number | (string | number)[];
  /** The first id of a run, or one id per machine. Default: a run worked out from the names. */
  vmId?: string | number | (string | number)[];
  /** The first machine's name, such as `k8s-cp-01`; the rest count up from it. */
  name?: string | number;
  /** Notes shown with the VM. */
  description?: string;
  /**
   * Cores per socket.
   * @default 2
   */
  cores?: string | number;
  /**
   * CPU sockets.
   * @default 1
   */
  sockets?: string | number;
  /**
   * CPU model.
   * @default "x86-64-v2-AES"
   */
  cpuType?: string | number;
  /**
   * Memory; a bare number is MiB.
   * @default "4G"
   */
  memory?: string | number;
  /**
   * Boot disk; a bare number is GiB. It can only grow.
   * @default "32G"
   */
  disk?: string | number;
  /**
   * Give each disk of a new machine an I/O thread.
   * @default true
   */
  ioThread?: string | number | boolean;
  /** The host's cache mode for each disk. */
  cache?: "none" | "directsync" | "writethrough" | "writeback" | "unsafe";
  /** Show each disk to the guest as an SSD. */
  ssd?: string | number | boolean;
  /** Storage for new machines' disks. Default: `proxmox.diskDatastore`. */
  diskDatastore?: string | number;
  /** Disks beside the boot disk. */
  extraDisks?: ControlPlaneExtraDisksConfig[];
  /** The machine type: `q35`, which passes PCI Express through, or `pc`. */
  machine?: string | number;
  /** The firmware. `ovmf` brings an EFI disk, with Secure Boot off. */
  bios?: string;
  /** Show the guest a NUMA topology. */
  numa?: string | number | boolean;
  /** PCI resource mappings to pass through. */
  pci?: string | number | (string | number)[];
  /** The bridge of the first card. Default: the cluster's. */
  bridge?: string | number;
  /** VLAN tag. Default: `proxmox.vlan`. */
  vlan?: string | number;
  /** MTU of the first card. Default: `proxmox.mtu`. */
  mtu?: string | number;
  /** Further network cards. The node's address and default route stay on the first. */
  networks?: ControlPlaneNetworksConfig[];
  /** In place of the cluster's `image`. */
  image?: ControlPlaneImageConfig;
  /** Laid over the cluster's `guest`. Lists are added to. */
  guest?: ControlPlaneGuestConfig;
  /** Laid over `kubernetes.agentConfig`, or a server's `serverConfig`. Lists are added to. */
  agentConfig?: Record<string, string | number | boolean | (string | number | boolean)[]>;
  /** Node labels: a map, or `key=value` items. */
  labels?: string | number | (string | number)[] | Record<string, null | string | number | boolean>;
  /** Node taints, as `key=value:Effect`. */
  taints?: string | number | (string | number | ControlPlaneTaintsConfig)[];
  /** The hosts to use, out of `proxmox.hosts`. Default: all. */
  hosts?: string | number | (string | number)[];
  /**
   * Refuse a destroy, and fewer servers with no entry in `discardVolumesOn`.
   * @default true
   */
  protect?: string | number | boolean;
  /** Snapshots of etcd. */
  backup?: ControlPlaneBackupConfig;
  /** Restore etcd from a snapshot, once: its name on a server or in S3, a path such as `./file`, or `latest`. */
  restore?: string | number;
  /** After the loss of most servers: the name of the one that goes on alone, with its own data. */
  survivor?: string | number;
  /** Secret. A saved `serverToken` output: to restore in a new stack, or to recover a stack that has lost it. */
  serverToken?: Input<string>;
};

export type ControlPlaneBackupConfig = {
  /**
   * When to take a snapshot, in cron form.
   * @default "0 *\/12 * * *"
   */
  schedule?: string | number;
  /**
   * How many scheduled snapshots to keep.
   * @default 5
   */
  retention?: string | number;
  /** Also keep each snapshot in S3. */
  s3?: ControlPlaneBackupS3Config;
};

export type ControlPlaneBackupS3Config = {
  /** The service's address; `http://` turns TLS off. Default: Amazon S3. */
  endpoint?: string | number;
  /** The bucket. */
  bucket: string | number;
  /** Its region. */
  region?: string | number;
  /** A folder in it. Default: the cluster's name. */
  folder?: string | number;
  /** Secret. Access key id. */
  accessKey: Input<string>;
  /** Secret. Secret access key. */
  secretKey: Input<string>;
};

export type ControlPlaneExtraDisksConfig = {
  /** Its size. It can only grow. */
  size: string | number;
  /** Its storage. Default: that of the boot disk. */
  datastore?: string | number;
  /** In place of the machine's. */
  cache?: "none" | "directsync" | "writethrough" | "writeback" | "unsafe";
  /** In place of the machine's. */
  ssd?: string | number | boolean;
  /** Where to mount it. It is formatted only if it is blank. */
  mount?: string | number;
  /** What to format it with. Default: `ext4`. */
  filesystem?: "ext4" | "xfs";
};

export type ControlPlaneNetworksConfig = {
  /** The bridge that it is plugged into. */
  bridge: string | number;
  /** Its VLAN tag. */
  vlan?: string | number;
  /** Its MTU. The bridge must carry it. */
  mtu?: string | number;
  /**
   * `dhcp`, or the first of a run with its prefix, such as `172.16.5.20/24`.
   * @default "dhcp"
   */
  address?: string | number;
};

export type ControlPlaneImageConfig = {
  /** A Debian or Ubuntu cloud image to download. */
  url?: string | number;
  /** Its SHA-256 or SHA-512 sum. */
  checksum?: string | number;
  /** A cloud image on the machine that runs Pulumi. */
  file?: string | number;
  /** The name or id of an existing Proxmox template to clone. */
  template?: string | number;
};

export type ControlPlaneGuestConfig = {
  /** Public keys for that login: keys or paths of `.pub` files, or an `authorized_keys` file's text. */
  sshKeys?: string | string[];
  /** Secret. Its console password, from `openssl passwd -6`. */
  passwordHash?: Input<string>;
  /** Packages to install with apt. Taking one off the list does not uninstall it. */
  packages?: string | number | (string | number)[];
  /** Files to write. Taking one off the list undoes it. */
  files?: ControlPlaneGuestFilesConfig[];
  /** Run by bash as root before the join, and again when the list changes. */
  commands?: string | string[];
  /** The same, once the node is Ready. */
  afterJoin?: string | string[];
  /** In place of the cluster's. */
  securityUpdates?: string | number | boolean;
  /** Merged into the cloud-config of each machine, at its first boot only. */
  cloudConfig?: Record<string, unknown>;
  /** Private CAs of a proxy, a mirror or a registry: PEM texts, or paths of their files. */
  trustedCas?: string | string[];
};

export type ControlPlaneGuestFilesConfig = {
  /** Absolute path. Missing folders are made. */
  path: string | number;
  /** Secret. Its text, byte for byte. */
  content?: Input<string>;
  /** In place of `content`: the path of a file on the machine that runs Pulumi. */
  source?: string | number;
  /**
   * Permissions, in quotes.
   * @default "0644"
   */
  mode?: string;
  /**
   * `user` or `user:group`.
   * @default "root:root"
   */
  owner?: string | number;
};

export type ControlPlaneTaintsConfig = {
  /** As a map: the key. */
  key: string;
  /** Its value. */
  value?: string | number | boolean;
  /** `NoSchedule`, `PreferNoSchedule` or `NoExecute`. */
  effect: string;
};

export type WorkersConfig = {
  /**
   * How many workers, counting those under `remove`.
   * @default 1
   */
  count?: string | number;
  /**
   * The first address of a run, one per worker, or `dhcp`.
   * @default "dhcp"
   */
  address?: string | number | (string | number)[];
  /** The first id of a run, or one id per machine. Default: a run worked out from the names. */
  vmId?: string | number | (string | number)[];
  /** The first machine's name, such as `k8s-cp-01`; the rest count up from it. */
  name?: string | number;
  /** Notes shown with the VM. */
  description?: string;
  /**
   * Cores per socket.
   * @default 2
   */
  cores?: string | number;
  /**
   * CPU sockets.
   * @default 1
   */
  sockets?: string | number;
  /**
   * CPU model.
   * @default "x86-64-v2-AES"
   */
  cpuType?: string | number;
  /**
   * Memory; a bare number is MiB.
   * @default "4G"
   */
  memory?: string | number;
  /**
   * Boot disk; a bare number is GiB. It can only grow.
   * @default "32G"
   */
  disk?: string | number;
  /**
   * Give each disk of a new machine an I/O thread.
   * @default true
   */
  ioThread?: string | number | boolean;
  /** The host's cache mode for each disk. */
  cache?: "none" | "directsync" | "writethrough" | "writeback" | "unsafe";
  /** Show each disk to the guest as an SSD. */
  ssd?: string | number | boolean;
  /** Storage for new machines' disks. Default: `proxmox.diskDatastore`. */
  diskDatastore?: string | number;
  /** Disks beside the boot disk. */
  extraDisks?: WorkersExtraDisksConfig[];
  /** The machine type: `q35`, which passes PCI Express through, or `pc`. */
  machine?: string | number;
  /** The firmware. `ovmf` brings an EFI disk, with Secure Boot off. */
  bios?: string;
  /** Show the guest a NUMA topology. */
  numa?: string | number | boolean;
  /** PCI resource mappings to pass through. */
  pci?: string | number | (string | number)[];
  /** The bridge of the first card. Default: the cluster's. */
  bridge?: string | number;
  /** VLAN tag. Default: `proxmox.vlan`. */
  vlan?: string | number;
  /** MTU of the first card. Default: `proxmox.mtu`. */
  mtu?: string | number;
  /** Further network cards. The node's address and default route stay on the first. */
  networks?: WorkersNetworksConfig[];
  /** In place of the cluster's `image`. */
  image?: WorkersImageConfig;
  /** Laid over the cluster's `guest`. Lists are added to. */
  guest?: WorkersGuestConfig;
  /** Laid over `kubernetes.agentConfig`, or a server's `serverConfig`. Lists are added to. */
  agentConfig?: Record<string, string | number | boolean | (string | number | boolean)[]>;
  /** Node labels: a map, or `key=value` items. */
  labels?: string | number | (string | number)[] | Record<string, null | string | number | boolean>;
  /** Node taints, as `key=value:Effect`. */
  taints?: string | number | (string | number | WorkersTaintsConfig)[];
  /** The hosts to use, out of `proxmox.hosts`. Default: all. */
  hosts?: string | number | (string | number)[];
  /** Workers to leave out, by name. The others keep their names and ids. */
  remove?: string | number | (string | number)[];
  /**
   * How many workers an edit may drain at once.
   * @default 1
   */
  maxUnavailable?: string | number;
};

export type WorkersExtraDisksConfig = {
  /** Its size. It can only grow. */
  size: string | number;
  /** Its storage. Default: that of the boot disk. */
  datastore?: string | number;
  /** In place of the machine's. */
  cache?: "none" | "directsync" | "writethrough" | "writeback" | "unsafe";
  /** In place of the machine's. */
  ssd?: string | number | boolean;
  /** Where to mount it. It is formatted only if it is blank. */
  mount?: string | number;
  /** What to format it with. Default: `ext4`. */
  filesystem?: "ext4" | "xfs";
};

export type WorkersNetworksConfig = {
  /** The bridge that it is plugged into. */
  bridge: string | number;
  /** Its VLAN tag. */
  vlan?: string | number;
  /** Its MTU. The bridge must carry it. */
  mtu?: string | number;
  /**
   * `dhcp`, or the first of a run with its prefix, such as `172.16.5.20/24`.
   * @default "dhcp"
   */
  address?: string | number;
};

export type WorkersImageConfig = {
  /** A Debian or Ubuntu cloud image to download. */
  url?: string | number;
  /** Its SHA-256 or SHA-512 sum. */
  checksum?: string | number;
  /** A cloud image on the machine that runs Pulumi. */
  file?: string | number;
  /** The name or id of an existing Proxmox template to clone. */
  template?: string | number;
};

export type WorkersGuestConfig = {
  /** Public keys for that login: keys or paths of `.pub` files, or an `authorized_keys` file's text. */
  sshKeys?: string | string[];
  /** Secret. Its console password, from `openssl passwd -6`. */
  passwordHash?: Input<string>;
  /** Packages to install with apt. Taking one off the list does not uninstall it. */
  packages?: string | number | (string | number)[];
  /** Files to write. Taking one off the list undoes it. */
  files?: WorkersGuestFilesConfig[];
  /** Run by bash as root before the join, and again when the list changes. */
  commands?: string | string[];
  /** The same, once the node is Ready. */
  afterJoin?: string | string[];
  /** In place of the cluster's. */
  securityUpdates?: string | number | boolean;
  /** Merged into the cloud-config of each machine, at its first boot only. */
  cloudConfig?: Record<string, unknown>;
  /** Private CAs of a proxy, a mirror or a registry: PEM texts, or paths of their files. */
  trustedCas?: string | string[];
};

export type WorkersGuestFilesConfig = {
  /** Absolute path. Missing folders are made. */
  path: string | number;
  /** Secret. Its text, byte for byte. */
  content?: Input<string>;
  /** In place of `content`: the path of a file on the machine that runs Pulumi. */
  source?: string | number;
  /**
   * Permissions, in quotes.
   * @default "0644"
   */
  mode?: string;
  /**
   * `user` or `user:group`.
   * @default "root:root"
   */
  owner?: string | number;
};

export type WorkersTaintsConfig = {
  /** As a map: the key. */
  key: string;
  /** Its value. */
  value?: string | number | boolean;
  /** `NoSchedule`, `PreferNoSchedule` or `NoExecute`. */
  effect: string;
};

export type WorkerTemplateConfig = {
  /** Its id, or one per host. With one id, each further host's copy adds 1000. */
  vmId?: string | number | (string | number)[];
  /** Its name. Default: `<name>-worker-template`. */
  name?: string | number;
  /** Notes shown with the VM. */
  description?: string;
  /**
   * Cores per socket.
   * @default 2
   */
  cores?: string | number;
  /**
   * CPU sockets.
   * @default 1
   */
  sockets?: string | number;
  /**
   * CPU model.
   * @default "x86-64-v2-AES"
   */
  cpuType?: string | number;
  /**
   * Memory; a bare number is MiB.
   * @default "4G"
   */
  memory?: string | number;
  /**
   * Boot disk; a bare number is GiB. It can only grow.
   * @default "32G"
   */
  disk?: string | number;
  /**
   * Give each disk of a new machine an I/O thread.
   * @default true
   */
  ioThread?: string | number | boolean;
  /** The host's cache mode for each disk. */
  cache?: "none" | "directsync" | "writethrough" | "writeback" | "unsafe";
  /** Show each disk to the guest as an SSD. */
  ssd?: string | number | boolean;
  /** Storage for new machines' disks. Default: `proxmox.diskDatastore`. */
  diskDatastore?: string | number;
  /** Disks beside the boot disk. */
  extraDisks?: WorkerTemplateExtraDisksConfig[];
  /** The machine type: `q35`, which passes PCI Express through, or `pc`. */
  machine?: string | number;
  /** The firmware. `ovmf` brings an EFI disk, with Secure Boot off. */
  bios?: string;
  /** Show the guest a NUMA topology. */
  numa?: string | number | boolean;
  /** PCI resource mappings to pass through. */
  pci?: string | number | (string | number)[];
  /** The bridge of the first card. Default: the cluster's. */
  bridge?: string | number;
  /** VLAN tag. Default: `proxmox.vlan`. */
  vlan?: string | number;
  /** MTU of the first card. Default: `proxmox.mtu`. */
  mtu?: string | number;
  /** Further network cards. The node's address and default route stay on the first. */
  networks?: WorkerTemplateNetworksConfig[];
  /** In place of the cluster's `image`. */
  image?: WorkerTemplateImageConfig;
  /** Laid over the cluster's `guest`. Lists are added to. */
  guest?: WorkerTemplateGuestConfig;
  /** Laid over `kubernetes.agentConfig`, or a server's `serverConfig`. Lists are added to. */
  agentConfig?: Record<string, string | number | boolean | (string | number | boolean)[]>;
  /** Node labels: a map, or `key=value` items. */
  labels?: string | number | (string | number)[] | Record<string, null | string | number | boolean>;
  /** Node taints, as `key=value:Effect`. */
  taints?: string | number | (string | number | WorkerTemplateTaintsConfig)[];
  /** The hosts that hold a copy. Default: one of `proxmox.hosts`. */
  hosts?: string | number | (string | number)[];
  /**
   * Whether clones join the cluster. `false` makes a plain template.
   * @default true
   */
  join?: string | number | boolean;
};

export type WorkerTemplateExtraDisksConfig = {
  /** Its size. It can only grow. */
  size: string | number;
  /** Its storage. Default: that of the boot disk. */
  datastore?: string | number;
  /** In place of the machine's. */
  cache?: "none" | "directsync" | "writethrough" | "writeback" | "unsafe";
  /** In place of the machine's. */
  ssd?: string | number | boolean;
  /** Where to mount it. It is formatted only if it is blank. */
  mount?: string | number;
  /** What to format it with. Default: `ext4`. */
  filesystem?: "ext4" | "xfs";
};

export type WorkerTemplateNetworksConfig = {
  /** The bridge that it is plugged into. */
  bridge: string | number;
  /** Its VLAN tag. */
  vlan?: string | number;
  /** Its MTU. The bridge must carry it. */
  mtu?: string | number;
  /**
   * `dhcp`, or the first of a run with its prefix, such as `172.16.5.20/24`.
   * @default "dhcp"
   */
  address?: string | number;
};

export type WorkerTemplateImageConfig = {
  /** A Debian or Ubuntu cloud image to download. */
  url?: string | number;
  /** Its SHA-256 or SHA-512 sum. */
  checksum?: string | number;
  /** A cloud image on the machine that runs Pulumi. */
  file?: string | number;
  /** The name or id of an existing Proxmox template to clone. */
  template?: string | number;
};

export type WorkerTemplateGuestConfig = {
  /** Public keys for that login: keys or paths of `.pub` files, or an `authorized_keys` file's text. */
  sshKeys?: string | string[];
  /** Secret. Its console password, from `openssl passwd -6`. */
  passwordHash?: Input<string>;
  /** Packages to install with apt. Taking one off the list does not uninstall it. */
  packages?: string | number | (string | number)[];
  /** Files to write. Taking one off the list undoes it. */
  files?: WorkerTemplateGuestFilesConfig[];
  /** Run by bash as root before the join, and again when the list changes. */
  commands?: string | string[];
  /** The same, once the node is Ready. */
  afterJoin?: string | string[];
  /** In place of the cluster's. */
  securityUpdates?: string | number | boolean;
  /** Merged into the cloud-config of each machine, at its first boot only. */
  cloudConfig?: Record<string, unknown>;
  /** Private CAs of a proxy, a mirror or a registry: PEM texts, or paths of their files. */
  trustedCas?: string | string[];
};

export type WorkerTemplateGuestFilesConfig = {
  /** Absolute path. Missing folders are made. */
  path: string | number;
  /** Secret. Its text, byte for byte. */
  content?: Input<string>;
  /** In place of `content`: the path of a file on the machine that runs Pulumi. */
  source?: string | number;
  /**
   * Permissions, in quotes.
   * @default "0644"
   */
  mode?: string;
  /**
   * `user` or `user:group`.
   * @default "root:root"
   */
  owner?: string | number;
};

export type WorkerTemplateTaintsConfig = {
  /** As a map: the key. */
  key: string;
  /** Its value. */
  value?: string | number | boolean;
  /** `NoSchedule`, `PreferNoSchedule` or `NoExecute`. */
  effect: string;
};
