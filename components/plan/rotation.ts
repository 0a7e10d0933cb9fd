// The steps that change what etcd holds of the cluster's credentials. The restarts follow from each node's diagnosis.
import { changesKeysSafely, SAFE_ENCRYPTION_IN_WORDS } from "../settings/versions";
import { isAutoscaled } from "./autoscaled";
import { LAST_PASS, passOf, presentPass, SERVER_TOKEN, serverReports } from "./credentials";
import type { Diagnosis } from "./diagnosis";
import type { Situation } from "./situation";
import { type PlanPart, type Rotation, stepFor } from "./steps";
import { listed } from "./words";

interface Due {
  /** The setting that asks for it. */
  path: string;
  object: string;
  reasons: string[];
  /** Absent while it has to wait for restarts. */
  next?: Rotation;
  /** Where it has to run. */
  server?: string;
  hasBegun: boolean;
}

/**
 * k3s saves a server's own files along with a new token or key, which would undo a CA that waits for its restart.
 * So those come first, one step for each look, and all share the restarts that follow.
 */
export function planRotation(nodes: Diagnosis[], situation: Situation): PlanPart {
  if (!situation.wanted.credentials || serverReports(situation).length === 0) return {};
  const parts = [serverToken(situation), encryption(nodes, situation), clientCa(nodes, situation)];
  const due = parts.filter((it) => it !== undefined);
  const servers = nodes.filter(({ node }) => node.role === "server");
  const unwell = servers.filter(({ machine, report }) => {
    if (machine?.isUnprovisioned !== false) return false;
    return !report || (report.hasJoined && !report.isApiReady);
  });
  const names = listed(unwell.map(({ node }) => node.name));
  const refusals = due
    .filter(({ hasBegun }) => !hasBegun && unwell.length > 0)
    .map(
      ({ path }) =>
        `${path}: every server must be healthy for this, and ${names} is not; take the edit back until it is`,
    );

  // A server that still runs with the old token would save under that.
  const usable = servers.filter(({ report, restart }) => report?.isApiReady && !restart.includes(SERVER_TOKEN));
  const step = due.find(({ next }) => next);
  const where = step?.server ? servers.find(({ node }) => node.name === step.server) : usable[0];
  const waiting = due.filter(({ hasBegun }) => hasBegun && unwell.length > 0);
  return {
    steps: step && where && unwell.length === 0 ? [{ ...stepFor(where, "rotate"), rotation: step.next }] : [],
    objects: due.map(({ object, reasons }) => ({ action: "rotate", object, reasons })),
    left: waiting.map(({ object }) => ({
      name: names,
      why: `the rotation of ${object} waits for it`,
      holdsTheRest: true,
    })),
    refusals: [...refusals, ...takenBack(situation)],
    warnings: unsafeKeyWarnings(situation),
  };
}

function takenBack({ wanted: { credentials }, seen: { cluster } }: Situation): string[] {
  const counters = [
    ["serverToken", cluster?.rotations?.["server-token"], credentials!.serverToken],
    ["kubeconfig", cluster?.rotations?.["client-ca"], credentials!.clientCa],
  ] as const;
  return counters.flatMap(([counter, noted = "0", wanted]) =>
    parseInt(noted) > (wanted?.generation ?? 0)
      ? `rotate.${counter}: this cluster has had ${parseInt(noted)}, and a rotation only goes forward; set it to that`
      : [],
  );
}

function serverToken(situation: Situation): Due | undefined {
  const wanted = situation.wanted.credentials!.serverToken;
  const reports = serverReports(situation);
  const noted = situation.seen.cluster?.rotations?.["server-token"]?.split(" ")[1];
  if (!wanted || [noted, ...reports.map(([, it]) => it.credentials!.serverToken)].includes(wanted.digest)) return;
  const passIn = ([, report]: (typeof reports)[number]): number =>
    situation.wanted.credentials!.clientCa ? passOf(report, situation) : 0;
  const [[server]] = reports.toSorted((one, other) => passIn(other) - passIn(one)) as [[string, unknown]];
  return {
    path: "rotate.serverToken",
    object: "the server token",
    reasons: ["after a snapshot", "with the key for Secrets, if they are encrypted", "each server's k3s restarts"],
    next: { of: "serverToken", ...wanted },
    server,
    hasBegun: false,
  };
}

function isKeyDue({ seen: { cluster } }: Situation): boolean {
  return cluster?.rotations?.["secrets-key"] === "due";
}

function encryption(nodes: Diagnosis[], situation: Situation): Due | undefined {
  const { wanted, seen } = situation;
  const reports = serverReports(situation).map(([, report]) => report);
  if (!seen.cluster || !reports.every(({ installed }) => changesKeysSafely(installed!.version))) return;
  const about = { path: "kubernetes.serverConfig.secrets-encryption", object: "the key for Secrets" };
  if (wanted.credentials!.encryptsSecrets && !reports.some(({ credentials }) => credentials!.hasSecretsKey))
    return {
      ...about,
      reasons: ["they are encrypted from now on", "after a snapshot", "each server's k3s restarts twice"],
      next: { of: "encryption" },
      hasBegun: false,
    };
  if (!isKeyDue(situation)) return;
  // All servers have to have the same key, and the flag.
  const isSettled = nodes.every(
    ({ node, restart, condition, report }) =>
      node.role !== "server" ||
      (report?.hasJoined === true &&
        condition !== "new" &&
        restart.every((it) => it === SERVER_TOKEN || it === "token")),
  );
  const reasons = ["every Secret is written again"];
  return { ...about, reasons, next: isSettled ? { of: "secretsKey" } : undefined, hasBegun: true };
}

function unsafeKeyWarnings(situation: Situation): string[] {
  const isUnsafe = isKeyDue(situation) && !changesKeysSafely(situation.wanted.version);
  return isUnsafe
    ? [`the key for Secrets is renewed after an upgrade to ${SAFE_ENCRYPTION_IN_WORDS}, where that is safe`]
    : [];
}

function clientCa(nodes: Diagnosis[], situation: Situation): Due | undefined {
  const { wanted, seen } = situation;
  const ca = wanted.credentials!.clientCa;
  if (!ca || !seen.cluster) return;
  const pass = presentPass(situation);
  // One that is off or silent gets new certificates when it next starts.
  const isTakenUp = nodes.every(
    ({ report }) => !report?.hasJoined || !report.credentials || passOf(report, situation) >= pass,
  );
  const about = { path: "rotate.kubeconfig", object: "the client CA", hasBegun: pass > 0 };
  if (pass === LAST_PASS) {
    const [server] = serverReports(situation).find(([, it]) => it.credentials!.hasEarlierLogin) ?? [];
    const reasons = ["it ends with a try of the earlier kubeconfig"];
    return server ? { ...about, reasons, server, next: isTakenUp ? { of: "proof" } : undefined } : undefined;
  }
  const clones = seen.cluster.nodes.filter(({ name, isReady }) => isReady && isAutoscaled(name, wanted));
  const drained = pass + 1 === LAST_PASS ? clones.map(({ name }) => name) : [];
  return {
    ...about,
    reasons: [
      "no earlier kubeconfig works any more",
      ...(pass === 0 ? ["after a snapshot"] : []),
      `each node's k3s restarts ${["three times", "twice", "once"][pass]}, and pods run on`,
    ],
    next: isTakenUp ? { of: "clientCa", ...ca, pass: pass + 1, drained } : undefined,
  };
}
