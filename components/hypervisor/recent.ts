import type { ObservedMachine } from "./control";

/** What one provider has just found out, for the next in the same run. */
export class Recent<Value> {
  private readonly values = new Map<string, Value>();

  constructor(private readonly seconds: number) {}

  keep(clusterId: string, value: Value): void {
    this.values.set(clusterId, value);
    setTimeout(
      () => this.values.get(clusterId) === value && this.values.delete(clusterId),
      this.seconds * 1000,
    ).unref();
  }

  get(clusterId: string): Value | undefined {
    return this.values.get(clusterId);
  }
}

/** By key, as the ledger found them at the start of the run. */
export const recentMachines = new Recent<Record<string, ObservedMachine>>(60);
