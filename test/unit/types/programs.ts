// Never run: types.test.ts compiles it. A line marked as an error must not compile, and every other must.
import * as pulumi from "@pulumi/pulumi";
import { type ClusterArgs, ClusterComponent, ControlPlane, stackConfig, WorkerTemplate } from "../../../components";

const config = new pulumi.Config();
const proxmox = { endpoint: "pve", hosts: ["pve"] };
const image = { template: 9000 };

// @ts-expect-error It has nothing.
new ClusterComponent("c", {});
// @ts-expect-error It has nothing.
new ControlPlane("c", {});
// @ts-expect-error It has nothing.
new WorkerTemplate("c", {});
// @ts-expect-error It has no image.
new ClusterComponent("c", { proxmox });
// @ts-expect-error It has no hypervisor.
new ClusterComponent("c", { image });
// @ts-expect-error A section is misspelt.
new ClusterComponent("c", { proxmox, image, wrokers: {} });
// @ts-expect-error A key is misspelt.
new ClusterComponent("c", { proxmox, image, controlPlane: { memroy: "4G" } });
// @ts-expect-error There is no such distribution.
new ClusterComponent("c", { proxmox, image, kubernetes: { distribution: "k0s" } });

// The ways in which programs have given their args.
const shared: ClusterArgs = { proxmox };
const built: ClusterArgs = {};
built.image = image;
export const clusters: ClusterComponent[] = [
  new ClusterComponent("c", { proxmox, image, kubernetes: { distribution: "kubeadm" }, workers: { a: { count: 2 } } }),
  new ClusterComponent("c", { libvirt: {}, image }),
  new ClusterComponent("c", { ...shared, image }),
  new ClusterComponent("c", built),
  new ClusterComponent("c", stackConfig()),
  new ClusterComponent("c", { ...stackConfig(), name: "blue" }),
  new ClusterComponent("c", config.requireObject("cluster")),
  new ClusterComponent("c", config.requireObject<ClusterArgs>("cluster")),
  new ClusterComponent("c", config.requireObject<object>("cluster")),
  new ClusterComponent("c", config.requireObject<Record<string, unknown>>("cluster")),
  new ClusterComponent("c", JSON.parse("{}")),
  new ClusterComponent("c", { ...(config.getBoolean("laptop") ? { libvirt: {} } : { proxmox }), image }),
];
new ControlPlane("c", { ...shared, image, controlPlane: {} });
new WorkerTemplate("c", shared);

export const fromParameters = (args: ConstructorParameters<typeof ClusterComponent>[1]) =>
  new ClusterComponent("c", args);
export const fromGeneric = <Args extends ClusterArgs>(args: Args) => new ClusterComponent("c", args);

export class Site extends ClusterComponent {
  constructor(args: Partial<ClusterArgs>) {
    super("site", args);
  }
}

export class Servers extends ControlPlane {
  constructor() {
    super("servers", shared);
  }
}
