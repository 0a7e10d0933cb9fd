import type { Settings } from "../settings/schema";
import type { Member } from "./contract";

/** containerd looks a login up by the host that it calls, and for Docker Hub that is not the one in an image's name. */
export function registriesOf({ settings, hasBareRegistries }: Member): Settings["kubernetes"]["registries"] {
  const { registries } = settings.kubernetes;
  const ofHub = registries.configs["docker.io"] ?? registries.configs["index.docker.io"];
  return ofHub && !hasBareRegistries
    ? { ...registries, configs: { "registry-1.docker.io": ofHub, ...registries.configs } }
    : registries;
}
