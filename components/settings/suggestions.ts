import { closest, distance } from "fastest-levenshtein";

/** What Proxmox, Terraform and cloud-init call our keys, in the form that `simple` gives. */
const OTHER_NAMES: Record<string, RegExp> = {
  address: /^ip(v4|s|addr(ess)?)?$/,
  apiToken: /^token(id|secret|value)?$/,
  commands: /^runcmd$/,
  controlPlane: /^(masters?|servers?)$/,
  cores: /^v?cpus?$/,
  count: /^(replicas|nodes|instances)$/,
  diskDatastore: /^(storage|datastore(id)?)$/,
  dns: /^nameservers?$/,
  endpoint: /^(api)?url$/,
  files: /^writefiles$/,
  filesystem: /^(fs(type)?|format)$/,
  gateway: /^(gw|router)$/,
  hosts: /^((target)?nodes?|nodename)$/,
  memory: /^(ram|mem)$/,
  mode: /^permissions$/,
  mount: /^(mount(point|path)|path)$/,
  networks: /^(nics?|cards?|interfaces?|networkdevices?)$/,
  sshKeys: /^(ssh)?(authorized|public)keys?$/,
  subnet: /^cidr$/,
  workers: /^(agents|(node)?pools)$/,
};

const simple = (text: string): string => text.toLowerCase().replace(/[-_]/g, "");

/** The known key that this one is another name for, a slip of, or a longer or shorter form of. */
export function didYouMean(key: string, known: string[]): string | undefined {
  const typed = simple(key);
  const simpleKeys = known.map(simple);
  const nearest = closest(typed, simpleKeys);
  const isSlip = distance(typed, nearest) <= Math.max(typed.length > 4 ? 2 : 1, typed.length / 3);
  const holds = (long: string, short: string): boolean => short.length >= 4 && long.includes(short);
  return (
    known.find((name) => OTHER_NAMES[name]?.test(typed)) ??
    (isSlip ? known[simpleKeys.indexOf(nearest)] : undefined) ??
    known.find((name) => holds(typed, simple(name)) || holds(simple(name), typed))
  );
}
