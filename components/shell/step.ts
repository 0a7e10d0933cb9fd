import type { Settings } from "../settings/schema";
import { bashScript } from "./script";
import type { Variables } from "./variables";

/** Adds what step.sh itself takes. */
export function stepVariables(settings: Settings, variables: Variables): Variables {
  return { READY_TIMEOUT: settings.timeouts.ready, SECRETS: [], ...variables };
}

/** A script that runs `step` under the logging and failure report of step.sh. */
export function stepScript(step: string, libraries: string[], settings: Settings, variables: Variables): string {
  return bashScript(["shell/step", ...libraries], stepVariables(settings, variables), `run_step ${step}`);
}
