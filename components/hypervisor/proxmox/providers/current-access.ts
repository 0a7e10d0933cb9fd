import type { dynamic } from "@pulumi/pulumi";
import { type Access, type ApiError, callApi } from "../api/client";

type Token = string | { id: string; secret: string };

/** A provider that deletes. It is handed the token from state, which may have been revoked since. */
export interface Deleting {
  currentToken?: string;
}

/** For `configure`, which alone sees the stack's present config. */
export function tokenIn({ config }: dynamic.ConfigureRequest): string | undefined {
  const text = config.get("proxmox");
  const { apiToken } = (text?.startsWith("{") ? JSON.parse(text) : {}) as { apiToken?: Token };
  const token = typeof apiToken === "object" ? `${apiToken.id.trim()}=${apiToken.secret}` : apiToken;
  return (token || process.env.PROXMOX_VE_API_TOKEN)?.trim().replace(/^PVEAPIToken=/, "");
}

/** A refresh calls `diff` with the token from state, even with `--run-program`. The `diff` of the update then decides. */
export function noDriftIfRevoked(error: ApiError): false {
  if (error.status !== 401) throw error;
  return false;
}

/** By cluster, in a run that has a program. State may remember hosts that are gone. */
export const accessOfThisRun = new Map<string, Access>();

/** A token that has been retired may still log in, and then sees nothing that it should delete. */
export async function workingAccess(stored: Access, clusterId: string, { currentToken }: Deleting): Promise<Access> {
  if (accessOfThisRun.has(clusterId)) return accessOfThisRun.get(clusterId)!;
  if (!currentToken || currentToken === stored.apiToken) return stored;
  const held = await callApi<Record<string, object>>(stored, "GET", "/access/permissions", { path: "/vms" }).catch(
    (error: ApiError) => (error.status === 401 ? undefined : Promise.reject(error)),
  );
  return "VM.Audit" in (held?.["/vms"] ?? {}) ? stored : { ...stored, apiToken: currentToken };
}
