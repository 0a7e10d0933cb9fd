import * as pulumi from "@pulumi/pulumi";
import { after, type Prerequisites } from "../pulumi/after";

/**
 * Puts the machines that are rebuilt into the order of the plan. The rollout deletes the first, Pulumi makes its
 * successor, and that one's Rejoin has it join and deletes the second.
 */
export class RebuildLine {
  private readonly order: pulumi.Output<string[]>;
  private readonly rejoins = new Map<string, Prerequisites>();
  /** Takes the keys, which are known once the rollout has run up to the first. */
  readonly open: (order: pulumi.Output<string[]>) => void;

  constructor() {
    [this.order, this.open] = pulumi.deferredOutput<string[]>();
  }

  /** False for a machine that is due, but has to wait for another run. */
  includes(key: string): pulumi.Output<boolean> {
    return this.order.apply((keys) => keys.includes(key));
  }

  /** Met when that machine has been deleted. */
  vacated(key: string): Prerequisites {
    return this.order.apply((keys) => this.rejoins.get(keys[keys.indexOf(key) - 1] ?? "") ?? after());
  }

  follow(key: string, rejoined: Prerequisites): void {
    this.rejoins.set(key, rejoined);
  }

  get ended(): Prerequisites {
    return after(...this.rejoins.values());
  }
}
