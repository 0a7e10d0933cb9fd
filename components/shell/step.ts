import type { Settings } from "../settings/schema";
import { bashScript, type Variables } from "./script";

/** A script that runs `step` under the logging and failure report of step.sh. */
export function stepScript(step: string, libraries: string[], settings: Settings, variables: Variables): string {
  const common = { READY_TIMEOUT: settings.timeouts.ready, SECRETS: [] };
  return bashScript(["shell/step", ...libraries], { ...common, ...variables }, `run_step ${step}`);
}
