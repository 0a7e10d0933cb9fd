import { expect } from "chai";
import { generatePrivateKey } from "sshpk";
import { checkSettings } from "../../../components/resources/read-settings";
import { describeProblem } from "../../../components/settings/problems";
import { londonA } from "../stack-file";

const pairs = [1, 2].map(() => generatePrivateKey("ed25519"));
export const [KEY1, KEY2] = pairs.map((key) => key.toPublic().toString("ssh").split(" ", 2).join(" "));
export const PRIVATE_KEY = pairs[0]!.toString("openssh");
export const UUID = "00000000-0000-4000-8000-000000000001";
export const HASH =
  "$6$a1b2c3d4$0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ./0123456789abcdefghijkl";

/** The error lines for london-a with these edits. */
export function errorsOf(edits: Record<string, unknown>, stack = "london-a"): string[] {
  const { problems } = checkSettings(londonA(edits), stack);
  return problems.filter(({ warning }) => !warning).map(describeProblem);
}

/** The normal form of london-a with these edits, which must be accepted. */
export function accepted(edits: Record<string, unknown>) {
  const { settings, problems } = checkSettings(londonA(edits), "london-a");
  expect(problems.filter(({ warning }) => !warning).map(describeProblem), JSON.stringify(edits)).to.deep.equal([]);
  return settings;
}

/** The warnings for london-a with these edits, which must be accepted. */
export function warningsOf(edits: Record<string, unknown>): string {
  const { problems } = checkSettings(londonA(edits), "london-a");
  expect(problems.filter(({ warning }) => !warning)).to.eql([]);
  return problems.map(describeProblem).join("\n");
}
