import { mkdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import { cachePath, scratchDirectory } from "../paths";
import { must } from "../process";

export type GuestImage = "debian" | "packer" | "coreos";

/** The key that the `coreos` image holds for its user `core`. */
export function coreosPrivateKey(): string {
  return readFileSync(cachePath("images/coreos/id_ed25519"), "utf8");
}

/** A guest's disk: what it has changed, as the upper directory of an overlay on its image. */
export class Disk {
  private readonly directory = scratchDirectory("disk");

  private constructor(
    readonly image: GuestImage,
    private readonly layers: string[],
  ) {
    for (const part of ["upper", "work"]) mkdirSync(join(this.directory, part));
  }

  static fromImage(image: GuestImage): Disk {
    const names = [...new Set([image, "debian", "base"])];
    const layers = names.map((name) => realpathSync(cachePath("images", name, "root")));
    return new Disk(image, layers);
  }

  copy(): Disk {
    const copy = new Disk(this.image, this.layers);
    must("cp", "--archive", join(this.directory, "upper"), copy.directory);
    return copy;
  }

  mount(target: string): void {
    // A volatile overlay never syncs the host's disk, and leaves a mark in `work` that would refuse the next mount.
    rmSync(join(this.directory, "work/work"), { recursive: true, force: true });
    const options = `lowerdir=${this.layers.join(":")},upperdir=${this.directory}/upper,workdir=${this.directory}/work`;
    must("mount", "-t", "overlay", "-o", `${options},volatile`, "overlay", target);
  }

  remove(): void {
    rmSync(this.directory, { recursive: true, force: true });
  }
}
