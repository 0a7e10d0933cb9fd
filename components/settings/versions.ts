// The ledger stores this code in state, so it takes no more of semver than it needs.
import type { SemVer } from "semver";
import coerce from "semver/functions/coerce";

/** Of Kubernetes, such as v1.36.4+k3s2, or of Proxmox, such as 8.4.1 or 9.0.0~11. */
export function parseVersion(version: string): SemVer {
  return coerce(version, { includePrerelease: true, loose: true })!;
}

export function isOlder(version: string, than: string): boolean {
  return parseVersion(version).compare(than) < 0;
}

export const ONE_MINOR_AT_A_TIME = "Kubernetes cannot be downgraded, and is upgraded one minor version at a time";

/** No step back, not even to an earlier k3s build of one release, and one minor version at most. */
export function isUpgrade(from: string, to: string): boolean {
  const [before, after] = [parseVersion(from), parseVersion(to)];
  const buildOf = ({ build }: SemVer): number => Number(build[0]?.replace("k3s", "") ?? 1);
  return (after.compare(before) || buildOf(after) - buildOf(before)) >= 0 && after.minor - before.minor <= 1;
}

/** The first k3s release of each minor version whose etcd may be upgraded to that of the next, by etcd's own guide. */
const ETCD_FLOORS = ["v1.33.7+k3s3", "v1.36.2+k3s1"];

/** The release that a k3s server must run before it goes from one to the other, unless it is past that. */
export function releaseBefore(from: string, to: string): string | undefined {
  const { minor } = parseVersion(from);
  const floor = ETCD_FLOORS.find((it) => parseVersion(it).minor === minor);
  return floor && from.includes("+k3s") && parseVersion(to).minor > minor && !isUpgrade(floor, from)
    ? floor
    : undefined;
}

/** The first k3s release of each minor version in which a crash during a change of the key loses no Secret. */
const SAFE_ENCRYPTION = ["v1.33.10", "v1.34.6", "v1.35.3"];

export const SAFE_ENCRYPTION_IN_WORDS = `k3s ${SAFE_ENCRYPTION.join(", ")} or a later patch`;

export function changesKeysSafely(version: string): boolean {
  const floor = SAFE_ENCRYPTION.find((it) => parseVersion(it).minor === parseVersion(version).minor);
  return !isOlder(version, floor ?? SAFE_ENCRYPTION.at(-1)!);
}
