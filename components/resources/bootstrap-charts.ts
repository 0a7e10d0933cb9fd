import * as pulumi from "@pulumi/pulumi";
import { userChart } from "../addons/charts";
import { applyScript } from "../addons/scripts";
import { chartAddon } from "../plan/addons";
import { inInstallOrder } from "../settings/charts";
import type { ClusterContext } from "./cluster-context";

/** For the rollout, which deploys these before it waits for any node. Each is then installed like any other. */
export function bootstrapChartScripts(
  { settings, resolvedSettings }: ClusterContext,
  id: pulumi.Output<string>,
): pulumi.Output<string>[] {
  return inInstallOrder(settings.charts)
    .filter((chart) => settings.charts[chart]!.bootstrap)
    .map((chart) =>
      pulumi
        .all([resolvedSettings, id])
        .apply(([known, bootstrapId]) =>
          applyScript(known, chartAddon(chart), userChart(chart, known.charts[chart]!), { bootstrapId, isEarly: true }),
        ),
    );
}
