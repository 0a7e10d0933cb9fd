import * as pulumi from "@pulumi/pulumi";
import type { Prerequisites } from "./after";

/**
 * Pulumi stops a destroy only when a protected resource's own turn comes, and deletes dependents first.
 * So this depends on what it guards: its turn comes before theirs.
 */
export class Protection extends pulumi.ComponentResource {
  constructor(name: string, isOn: boolean, guarded: Prerequisites, parent: pulumi.Resource) {
    // Switched off, it waits for nothing, so that consent reaches state even in an `up` that fails.
    super("kubestead:index:Protection", name, {}, isOn ? { parent, protect: true, dependsOn: guarded } : { parent });
    this.registerOutputs();
  }
}
