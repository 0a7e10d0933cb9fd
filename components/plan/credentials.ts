// How far a cluster is with its credentials. Its nodes tell, so a run that was killed anywhere is taken up there.
import type { NodeReport, Situation } from "./situation";

export const CLIENT_CA = "client CA";
export const SERVER_TOKEN = "server token";
export const SECRETS_KEY = "key for Secrets";

/** These take a restart of k3s and no drain, since its pods run on. */
export const ROTATIONS = [CLIENT_CA, SERVER_TOKEN, SECRETS_KEY];

export const LAST_PASS = 3;

/** 1: the new CA is trusted. 2: it signs. 3: it alone is trusted. */
export function passOf({ credentials }: NodeReport, { wanted }: Situation): number {
  const { clientCas = [] } = credentials ?? {};
  const place = clientCas.indexOf(wanted.credentials!.clientCa!.digest);
  if (place !== 0) return Number(place > 0);
  return clientCas.length > 1 ? 2 : LAST_PASS;
}

export function serverReports({ wanted, seen }: Situation): [name: string, report: NodeReport][] {
  return wanted.nodes.flatMap(({ name, role }): [string, NodeReport][] => {
    const report = seen.reports[name];
    return role === "server" && typeof report === "object" && report.hasJoined && report.credentials
      ? [[name, report]]
      : [];
  });
}

/** The pass whose bundle etcd holds. A node takes it up as it starts. */
export function presentPass(situation: Situation): number {
  const [, digest, pass] = situation.seen.cluster?.rotations?.["client-ca"]?.split(" ") ?? [];
  const noted = digest === situation.wanted.credentials!.clientCa!.digest ? Number(pass) : 0;
  return Math.max(noted, ...serverReports(situation).map(([, report]) => passOf(report, situation)));
}

export function rotationEdits(report: NodeReport, situation: Situation): string[] {
  if (!report.credentials) return [];
  const isBehind = situation.wanted.credentials?.clientCa && passOf(report, situation) < presentPass(situation);
  return [report.credentials.restartsFor ?? [], isBehind ? CLIENT_CA : []].flat();
}

/** A new agent token goes along with a rotation's restart. */
export function isOnlyRotation(edits: string[]): boolean {
  return edits.some((it) => ROTATIONS.includes(it)) && edits.every((it) => it === "token" || ROTATIONS.includes(it));
}
