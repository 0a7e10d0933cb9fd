// What to run, and free ids and addresses for it.
import { type Access, listVms } from "../../components/hypervisor/proxmox/api/client";
import { webAddress } from "../../components/settings/fields";
import { kubernetes } from "../../components/settings/kubernetes";
import { controlPlane, MAX_VM_ID, workerPool } from "../../components/settings/machines";
import { addressesInUse } from "./in-use";
import type { Infrastructure } from "./infrastructure";
import type { Interview } from "./interview";
import { type Range, Runs, Subnet } from "./runs";
import type { Offers } from "./services";

const DEBIAN = "https://cloud.debian.org/images/cloud/trixie/latest/debian-13-genericcloud-amd64.qcow2";
const K3S = "v1.36.4+k3s1";
const FIRST_ID = 9000;
const MOST_SERVERS = 5;
const SPARE_WORKERS = 8;
const SERVICE_ADDRESSES = 10;

type Room = Pick<Offers, "serviceAddresses">;

/** For a file that had no servers, it gives what is left for Services. */
export async function chooseMachines(
  interview: Interview,
  access: Access,
  network: Infrastructure,
): Promise<Room | undefined> {
  if (interview.lacks("image", "image-url")) {
    await interview.settle("image.url", {
      flag: "image-url",
      text: "Cloud image",
      field: webAddress,
      fallback: DEBIAN,
    });
  }
  await interview.settle("kubernetes.version", {
    flag: "kubernetes-version",
    text: "k3s release",
    field: kubernetes.shape.version,
    fallback: K3S,
  });
  return interview.lacks("controlPlane", "servers", "workers") ? addNodes(interview, access, network) : undefined;
}

async function addNodes(interview: Interview, access: Access, network: Infrastructure): Promise<Room> {
  const { questions, file } = interview;
  const subnet = new Subnet(network.subnet);
  const leased = await questions.ask({
    flag: "dhcp-range",
    text: "Addresses that your router hands out by DHCP, or none",
    field: subnet.dhcpRanges(),
    fallback: subnet.usualDhcpRange(),
  });
  const servers = await questions.ask({
    flag: "servers",
    text: "Servers",
    field: controlPlane.shape.count,
    fallback: network.hosts.length >= 3 ? "3" : "1",
  });
  const workers = interview.lacks("workers", "workers")
    ? await questions.ask({ flag: "workers", text: "Workers", field: workerPool.shape.count, fallback: "2" })
    : 0;

  const vms = await listVms(access);
  const used = [network.gateway, ...(await addressesInUse(access, vms))];
  const addresses = new Runs(subnet.usable, [...leased, ...used.map((address) => alone(subnet.offsetOf(address)))]);
  const ids = new Runs(
    [FIRST_ID, MAX_VM_ID],
    vms.map(({ vmid }) => alone(vmid)),
  );
  const addressFor = (count: number, roomy: number): string => {
    const offset = addresses.take(count, roomy);
    if (offset !== undefined) return subnet.addressAt(offset);
    throw new Error(`${subnet.cidr} has no ${count} free addresses in a row outside the DHCP range; narrow that range`);
  };

  // The servers' run of ids steps over the template's, which follows the first.
  const vmId = ids.take(MOST_SERVERS + 1, MOST_SERVERS + 1)!;
  const size = { cores: 2, memory: 4096 };
  file.add("controlPlane", { count: servers, address: addressFor(servers, MOST_SERVERS), vmId, ...size });
  if (workers > 0) {
    const roomy = workers + SPARE_WORKERS;
    const run = { count: workers, address: addressFor(workers, roomy), vmId: ids.take(roomy, roomy) };
    file.add("workers.general", { ...run, ...size });
  }
  if (servers > 1) file.add("kubernetes.apiAddress", addressFor(1, 1));
  if (file.get("proxmox.ssh") !== false) file.add("workerTemplate", { vmId: vmId + 1, ...size });
  const first = addresses.take(SERVICE_ADDRESSES, SERVICE_ADDRESSES);
  const ends = first === undefined ? [] : [first, first + SERVICE_ADDRESSES - 1];
  return { serviceAddresses: ends.map((offset) => subnet.addressAt(offset)).join("-") || undefined };
}

function alone(number: number): Range {
  return [number, number];
}
