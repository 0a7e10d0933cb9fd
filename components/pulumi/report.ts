import * as pulumi from "@pulumi/pulumi";
import { describeProblem, describeProblems, type Problem } from "../settings/problems";
import { PlainError } from "./plain-error";

export function report(problems: Problem[], heading: string, owner: pulumi.Resource): void {
  for (const text of new Set(problems.filter(({ warning }) => warning).map(describeProblem)))
    void pulumi.log.warn(text, owner);
  stopOnErrors(problems, heading);
}

export function stopOnErrors(problems: Problem[], heading: string): void {
  const errors = problems.filter(({ warning }) => !warning);
  if (errors.length > 0) throw new PlainError(describeProblems(heading, errors));
}
