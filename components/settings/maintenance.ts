import { z } from "zod";
import { integer, line, list } from "./fields";
import { hostName } from "./proxmox";

export const maintenance = z.strictObject({
  patch: line()
    .optional()
    .describe(
      "Any text, such as `2027-01`. A new one upgrades each node's packages, and reboots those that ask for it.",
    ),
  rebuild: z
    .record(z.string(), integer(0, 999_999_999_999))
    .prefault({})
    .describe("A number for a node's name, a pool's name or `controlPlane`. Raise it to make those machines anew."),
  hosts: list(hostName).prefault([]).describe("Proxmox hosts that are out of service."),
});
