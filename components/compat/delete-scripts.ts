// State formats 1 and 2 hold commands that take a node or an add-on out of the cluster when they are dropped.
import * as pulumi from "@pulumi/pulumi";
import { after, type Prerequisites } from "../pulumi/after";
import { declareLate } from "../pulumi/declare-late";
import { type Login, RemoteScript } from "../pulumi/remote-script";
import type { Remembered } from "./ledger-outputs";

interface Context {
  remembered: Remembered;
  ledger: pulumi.Resource;
  protect(...resources: Prerequisites[]): void;
}

interface Place {
  /** Of the node, or of the cluster. */
  name: string;
  login: Login;
  parent: pulumi.Resource;
}

const ADDONS_WITH_SCRIPTS = ["autoscaler", "flux", "manifests"];

/** Declares the guard in the place of the node's script, which so is never deleted. */
export function inPlaceOfLeaveScript(
  context: Context,
  { name, login, parent }: Place,
  guard: (opts: pulumi.CustomResourceOptions) => pulumi.Resource,
): Prerequisites {
  const script = { name: `${name}-leave`, type: "command:remote:Command" };
  const { isRetained } = context.remembered.retention;
  const declared = declareLate(isRetained, (retained) =>
    retained
      ? guard({ aliases: [script] })
      : new RemoteScript(script.name, { login, text: "", runs: "once" }, { parent, deletedWith: context.ledger }),
  )(after);
  // Until an `up` has put the guard there, a destroy that spares the ledger would run the script.
  context.protect(isRetained.apply((retained) => (retained ? after() : declared)));
  return declared;
}

export function disarmRemovalScript(context: Context, { name, login, parent }: Place, addon: string): void {
  if (!ADDONS_WITH_SCRIPTS.includes(addon)) return;
  const [script, blank] = [`${name}-${addon}-removal`, { login, runs: "once", text: "" } as const];
  const { retention, hadDeleteScripts } = context.remembered;
  const guarded = pulumi.all([retention, hadDeleteScripts]).apply(([{ isRetained }, had]) => {
    if (isRetained && had) new RemoteScript(script, blank, { parent });
    // Until an `up` has blanked it, a destroy must pass over it, and one that spares the ledger must spare it too.
    return isRetained ? after() : after(new RemoteScript(script, blank, { parent, deletedWith: context.ledger }));
  });
  context.protect(guarded);
}
