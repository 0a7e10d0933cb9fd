import { RunError } from "@pulumi/pulumi";
import { expect } from "chai";
import { inspect } from "node:util";
import { PlainError } from "../../components/pulumi/plain-error";

describe("PlainError", () => {
  it("is a RunError that shows nothing of what Pulumi attaches to it", () => {
    const error = Object.assign(new PlainError("mend this"), { promise: { graph: "huge" } });
    expect(RunError.isInstance(error)).to.equal(true);
    expect(inspect(error, { colors: true })).to.equal("mend this");
  });
});
