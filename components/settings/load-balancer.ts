import { z } from "zod";
import type { AddressRange } from "./address-range";
import { addressRange } from "./addresses";
import { pinnedChart } from "./charts";
import { list, normal, refuse } from "./fields";

/** A blank parts two ranges, unless it stands beside a dash or a slash. */
const BETWEEN_RANGES = /[,;]|(?<![-–—/\s])\s+(?![-–—/\s])/;

const addresses = normal(list(addressRange, { separator: BETWEEN_RANGES }), (ranges): AddressRange[] =>
  ranges.length > 0 ? ranges : refuse("give a range, or leave loadBalancer out"),
);

export const loadBalancer = z.strictObject({
  addresses: addresses.describe(
    "Free addresses in `network.subnet` or on a further card's network: a range `first-last`, a CIDR, or a list of them.",
  ),
  chart: pinnedChart("oci://quay.io/metallb/chart/metallb", "0.16.1"),
});
