import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { IPv4 } from "ipaddr.js";
import { dump } from "js-yaml";
import type { Seed } from "../../guests";
import { fail } from "../api/errors";
import { splitList } from "../api/parameters";
import { type Datacenter, network } from "../datacenter";
import { isCloudInitDrive, parseNic, parseProperties } from "./properties";
import type { Vm } from "./vm";

const snippetLimit = 1024 ** 2;

/** The four files of the VM's cloud-init drive, if it has one. A snippet replaces its generated file outright. */
export function buildSeed({ storage, nameservers }: Datacenter, vm: Vm): Seed | undefined {
  if (!vm.drives.some(([, drive]) => isCloudInitDrive(drive))) return undefined;
  const custom = parseProperties(vm.option("cicustom"));

  function snippet(slot: string): string | undefined {
    const volid = custom[slot];
    if (!volid) return undefined;
    if (!volid.includes(":snippets/")) fail(`${volid} is not in the snippets directory`);
    const { path, size } = storage.file(vm.host, volid);
    if (size > snippetLimit) fail(`file '${volid}' too long - aborting`);
    return readFileSync(path, "utf8");
  }

  const userData = snippet("user") ?? generatedUserData(vm);
  const networkConfig = snippet("network") ?? generatedNetworkConfig(vm, nameservers);
  const instanceId = createHash("sha1").update(userData).update(networkConfig).digest("hex");
  const metaData = snippet("meta") ?? dump({ "instance-id": instanceId });
  const seed = { userData, networkConfig, metaData, vendorData: snippet("vendor") ?? "" };
  if (Buffer.byteLength(Object.values(seed).join("")) > 3 * snippetLimit) {
    fail("Cloud-Init sum of snippets too big (> 3 MiB)");
  }
  return seed;
}

/** Proxmox quotes nothing here, so neither does the double: a key whose comment holds `: ` breaks on both. */
function generatedUserData(vm: Vm): string {
  const name = vm.option("name") ?? `VM${vm.id}`;
  const [user, password, domain] = ["ciuser", "cipassword", "searchdomain"].map((key) => vm.option(key));
  const keys = decodeURIComponent(vm.option("sshkeys") ?? "")
    .split("\n")
    .filter((key) => key.trim());
  const lines = [
    "#cloud-config",
    `hostname: ${name.replace(/\..*/, "")}`,
    "manage_etc_hosts: true",
    `fqdn: ${domain && !name.includes(".") ? `${name}.${domain}` : name}`,
    user && `user: ${user}`,
    user === "root" && "disable_root: False",
    password && `password: ${password}`,
    keys.length > 0 && "ssh_authorized_keys:",
    ...keys.map((key) => `  - ${key}`),
    "chpasswd:\n  expire: False",
    user !== "root" && "users:\n  - default",
    vm.config.ciupgrade !== 0 && "package_upgrade: true",
  ];
  return `${lines.filter(Boolean).join("\n")}\n`;
}

function generatedNetworkConfig(vm: Vm, ofHost: string[]): string {
  const interfaces = Object.entries(vm.config).flatMap(([key, value]) => {
    const index = /^net(\d+)$/.exec(key)?.[1];
    const ipConfig = index && vm.option(`ipconfig${index}`);
    if (!ipConfig) return [];
    const mac = parseNic(String(value)).macaddr?.toLowerCase();
    return [{ type: "physical", name: `eth${index}`, mac_address: mac, subnets: subnetsOf(ipConfig) }];
  });
  const resolver = {
    type: "nameserver",
    address: splitList(vm.option("nameserver") ?? ofHost.join()),
    search: splitList(vm.option("searchdomain") ?? network.domain),
  };
  return dump({ version: 1, config: [...interfaces, resolver] }, { forceQuotes: true });
}

function subnetsOf(ipConfig: string): object[] {
  const { ip, gw, ip6, gw6 } = parseProperties(ipConfig);
  const subnets: object[] = [];
  if (ip === "dhcp") subnets.push({ type: "dhcp4" });
  else if (ip) {
    const [address, prefix] = ip.split("/");
    const netmask = IPv4.subnetMaskFromPrefixLength(Number(prefix)).toString();
    subnets.push({ type: "static", address, netmask, gateway: gw });
  }
  if (ip6 === "dhcp" || ip6 === "auto") subnets.push({ type: ip6 === "dhcp" ? "dhcp6" : "ipv6_slaac" });
  else if (ip6) subnets.push({ type: "static6", address: ip6, gateway: gw6 });
  return subnets;
}
