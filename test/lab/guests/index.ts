export { boot } from "./boot";
export { coreosPrivateKey, Disk, type GuestImage } from "./disk";
export type { Guest, GuestInterface, GuestSpec, Seed } from "./guest";
