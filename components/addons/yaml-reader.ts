// Reads the user's YAML as far as kubestead must know it. No fault quotes the text, which may be secret.
import { loadAll, type YAMLException } from "js-yaml";
import { DEEPEST_NESTING, refuse } from "../settings/fields";

/** In characters. A few lines whose aliases name each other can stand for gigabytes. */
const LARGEST_GROWTH = 2 ** 25;
const SIZE_OF_A_VALUE = 16;

const TOO_MANY_ALIASES =
  "the aliases (*name) in this stack's files stand for more than 32 MiB; write the repeated parts out, or drop them";

/** One reader for all files of a stack, since they share the room for aliases. */
export class YamlReader {
  private room = LARGEST_GROWTH;

  get isExhausted(): boolean {
    return this.room < 0;
  }

  /** As Go reads it, the later of a repeated key counts. `firstLine` is where the text begins in its file. */
  documentsIn(text: string, firstLine = 1): unknown[] {
    let documents: unknown[];
    try {
      documents = loadAll(text, undefined, { json: true });
    } catch (error) {
      const { mark, reason } = error as YAMLException;
      refuse(`line ${firstLine + (mark?.line ?? 0)} cannot be read as YAML: ${reason.replace(/ ["!].*/s, "")}`);
    }
    this.measure(documents, text.length * SIZE_OF_A_VALUE);
    return documents;
  }

  private measure(documents: unknown[], allowance: number): void {
    let room = this.room + allowance;
    const pending = documents.map((value) => ({ value, depth: 1 }));
    while (pending.length > 0 && room >= 0) {
      const { value, depth } = pending.pop()!;
      if (typeof value === "string") room -= value.length;
      if (typeof value !== "object" || value === null) continue;
      if (depth > DEEPEST_NESTING) refuse(`it is nested more than ${DEEPEST_NESTING} levels deep`);
      for (const [key, inner] of Object.entries(value)) {
        room -= SIZE_OF_A_VALUE + (Array.isArray(value) ? 0 : key.length);
        pending.push({ value: inner, depth: depth + 1 });
      }
    }
    this.room = Math.min(this.room, room);
    if (this.isExhausted) refuse(TOO_MANY_ALIASES);
  }
}

export function encryptionFault(text: string): string | undefined {
  const fix = "it is encrypted with SOPS, which kubestead does not open; give it through `pulumi config set --secret`";
  return text.includes("ENC[AES256_GCM,data:") ? fix : undefined;
}
