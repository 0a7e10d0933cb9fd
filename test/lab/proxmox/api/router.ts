import { z } from "zod";
import type { Datacenter } from "../datacenter";
import { Call } from "./call";
import { ApiError, badParameters } from "./errors";

export type Parameters = Record<string, string>;

export interface Route {
  pattern: RegExp;
  handle(call: Call, parameters: Parameters): unknown;
}

/** Declares `METHOD /path/{segment}`. A segment written `{name*}` may hold slashes. Undeclared parameters are refused. */
export function route<Shape extends z.ZodRawShape>(
  signature: string,
  shape: Shape,
  handler: (call: Call, parameters: z.output<z.ZodObject<Shape, z.core.$strict>>) => unknown,
): Route {
  const schema = z.strictObject(shape);
  const source = signature.replace(/\{(\w+)(\*?)\}/g, (_, name, rest) => `(?<${name}>${rest ? ".+" : "[^/]+"})`);
  return {
    pattern: new RegExp(`^${source}/?$`),
    handle(call, parameters): unknown {
      const parsed = schema.safeParse(parameters);
      if (parsed.success) return handler(call, parsed.data);
      throw badParameters(Object.fromEntries(parsed.error.issues.flatMap(describe)));
    },
  };
}

function describe(issue: z.core.$ZodIssue): [string, string][] {
  if (issue.code !== "unrecognized_keys") return [[String(issue.path[0]), issue.message]];
  return issue.keys.map((key) => [
    key,
    "property is not defined in schema and the schema does not allow additional properties",
  ]);
}

export type Dispatch = (user: string, method: string, path: string, parameters: Parameters) => Promise<unknown>;

export function router(datacenter: Datacenter, routes: Route[]): Dispatch {
  return async (user, method, path, parameters) => {
    for (const { pattern, handle } of routes) {
      const match = pattern.exec(`${method} ${path}`);
      if (!match) continue;
      const segments = { ...match.groups };
      const call = new Call(datacenter, user, segments);
      if (segments.node && !call.host.online) throw new ApiError(595, "No route to host");
      // A client may repeat a path segment as a parameter, if the two agree.
      return handle(call, Object.fromEntries(Object.entries(parameters).filter(([k, v]) => segments[k] !== v)));
    }
    throw new ApiError(501, `Method '${method} ${path}' not implemented`);
  };
}
