export interface Bench {
  rounds: number;
  samples: Samples;
  timelineFile: string;
}

/** Seconds added to each boot, for the firmware and kernel that a lab guest lacks. The targets are for the first. */
export const BOOT_DELAYS = [20, 0];

export const withDelay = (name: string, seconds: number): string => `${name}, ${seconds} s added to boots`;

interface Pair {
  key: string;
  measure: string;
  baseline: string;
  /** Absent for a pair that is only reported. */
  target?: number;
}

const booting = (key: string, measure: string, baseline: string, target: number): Pair[] =>
  BOOT_DELAYS.map((delay) => ({
    key: delay ? key : `${key}, no delay`,
    measure: withDelay(measure, delay),
    baseline: withDelay(baseline, delay),
    target: delay ? target : undefined,
  }));

const PAIRS: Pair[] = [
  ...booting("floor", "one up", "floor", 1.3),
  ...booting("twoPhase", "one up", "two phases", 0.6),
  ...booting("clone", "clone", "empty snippet", 1.5),
  { key: "unchanged", measure: "unchanged up", baseline: "imports only", target: 1.5 },
  { key: "preview", measure: "preview of 200", baseline: "preview of 20", target: 10 },
  { key: "fanOut", measure: "create 30", baseline: "create 3", target: 1.5 },
  { key: "fanOut, --parallel 64", measure: "create 30 --parallel=64", baseline: "create 3" },
];

export class Samples {
  private readonly taken = new Map<string, number[]>();

  add(name: string, value: number): void {
    console.log(`${name}: ${value.toFixed(1)}`);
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
    return `${this.median(name).toFixed(1)} (${sorted[0].toFixed(1)} to ${sorted.at(-1)!.toFixed(1)})`;
  }
}

function measuredPairs(samples: Samples): (Pair & { ratio: number })[] {
  return PAIRS.filter(({ measure }) => samples.names.includes(measure)).map((pair) => ({
    ...pair,
    ratio: Number((samples.median(pair.measure) / samples.median(pair.baseline)).toFixed(2)),
  }));
}

export function ratios(samples: Samples): Record<string, number> {
  return Object.fromEntries(measuredPairs(samples).flatMap(({ key, ratio, target }) => (target ? [[key, ratio]] : [])));
}

/** A Markdown table of the pairs, then the samples that are in none. */
export function summary(samples: Samples): string {
  const rows = measuredPairs(samples).map(({ key, measure, baseline, ratio, target }) => {
    const verdict = target ? `${target}, ${ratio <= target ? "met" : "missed"}` : "";
    return [key, samples.describe(measure), samples.describe(baseline), ratio.toFixed(2), verdict];
  });
  const heading = ["Key", "kubestead, s", "Baseline, s", "Ratio", "Target"];
  const table = [heading, heading.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`);
  const others = samples.names.filter((name) => !PAIRS.some((pair) => [pair.measure, pair.baseline].includes(name)));
  return [...table, "", ...others.map((name) => `${name}: ${samples.describe(name)}`)].join("\n");
}
