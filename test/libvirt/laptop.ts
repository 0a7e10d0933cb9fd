import { type Lab, Stack, versions } from "../lab";
import { bootableImage } from "../lab/libvirt";

/** The laptop example on the lab's image and mirror, with time enough for an emulated CPU. */
export function laptopStack(lab: Lab, settings: Record<string, unknown>): Promise<Stack> {
  return Stack.create({
    name: "home",
    file: "examples/Pulumi.laptop.yaml",
    settings: {
      image: { url: undefined, file: bootableImage() },
      kubernetes: { version: versions.current, mirror: `${lab.mirror.url}/k3s` },
      timeouts: { connect: "30m", ready: "30m" },
      ...settings,
    },
  });
}
