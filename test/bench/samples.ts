export interface Bench {
  rounds: number;
  samples: Samples;
  timelineFile: string;
}

/** Added to each boot, for the firmware and kernel that a lab guest lacks. */
export const BOOT_DELAY_MS = 20_000;

interface Row {
  key: string;
  measure: string;
  /** Absent where the figure is the measure itself. */
  baseline?: string;
  target: number;
}

const ROWS: Row[] = [
  { key: "floor", measure: "one up", baseline: "floor", target: 1.18 },
  { key: "twoPhase", measure: "one up", baseline: "two phases", target: 0.74 },
  { key: "clone", measure: "clone", baseline: "empty snippet", target: 1.15 },
  { key: "unchanged", measure: "unchanged up", baseline: "imports only", target: 2.4 },
  { key: "preview", measure: "preview of 200", baseline: "preview of 20", target: 3.6 },
  { key: "previewGib", measure: "peak GiB of a preview of 200", target: 1 },
  { key: "fanOut", measure: "create 30", baseline: "create 3", target: 1.15 },
  { key: "stateKib", measure: "KiB of state for a further worker", target: 60 },
  { key: "edit", measure: "label 30", baseline: "label 3", target: 1.5 },
  { key: "calls", measure: "Proxmox calls for each VM", target: 2 },
  { key: "backup", measure: "backup", baseline: "plain backup", target: 1.3 },
  { key: "restore", measure: "restore", baseline: "plain restore", target: 1.3 },
  { key: "pause", measure: "pause", target: 5 },
  { key: "recovery", measure: "recovery", baseline: "first up and restore", target: 1.2 },
  { key: "claims", measure: "backup of 50 claims", baseline: "backup of 10 claims", target: 5 },
];

const rounded = (value: number): string => value.toFixed(value < 3 ? 2 : 1);

export class Samples {
  private readonly taken = new Map<string, number[]>();

  add(name: string, value: number): void {
    console.log(`${name}: ${rounded(value)}`);
    this.taken.set(
      name,
      [...(this.taken.get(name) ?? []), value].toSorted((a, b) => a - b),
    );
  }

  /** Records how many seconds `work` takes. */
  async time<Result>(name: string, work: () => PromiseLike<Result>): Promise<Result> {
    const start = performance.now();
    const result = await work();
    this.add(name, (performance.now() - start) / 1000);
    return result;
  }

  get names(): string[] {
    return [...this.taken.keys()];
  }

  median(name: string): number {
    const sorted = this.taken.get(name)!;
    return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
  }

  describe(name: string): string {
    const sorted = this.taken.get(name)!;
    return `${rounded(this.median(name))} (${rounded(sorted[0])} to ${rounded(sorted.at(-1)!)})`;
  }
}

function measured(samples: Samples): (Row & { figure: number })[] {
  return ROWS.filter(({ measure }) => samples.names.includes(measure)).map((row) => ({
    ...row,
    figure: Number((samples.median(row.measure) / (row.baseline ? samples.median(row.baseline) : 1)).toFixed(2)),
  }));
}

export function figures(samples: Samples): Record<string, number> {
  return Object.fromEntries(measured(samples).map(({ key, figure }) => [key, figure]));
}

/** A Markdown table of the keys, then the samples that are in none. */
export function summary(samples: Samples): string {
  const rows = measured(samples).map(({ key, measure, baseline, figure, target }) => {
    const verdict = `${target}, ${figure <= target ? "met" : "missed"}`;
    return [key, samples.describe(measure), baseline ? samples.describe(baseline) : "", figure.toFixed(2), verdict];
  });
  const heading = ["Key", "kubestead", "Baseline", "Figure", "Target"];
  const table = [heading, heading.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`);
  const others = samples.names.filter((name) => !ROWS.some((row) => [row.measure, row.baseline].includes(name)));
  return [...table, "", ...others.map((name) => `${name}: ${samples.describe(name)}`)].join("\n");
}
