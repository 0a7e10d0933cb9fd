import { expect } from "chai";
import { join } from "node:path";
import ts from "typescript";

describe("the types of the args", () => {
  it("refuse what cannot run, and take every program that ran before", () => {
    const file = join(__dirname, "programs.ts");
    const options = {
      strict: true,
      module: ts.ModuleKind.Node16,
      target: ts.ScriptTarget.ESNext,
      skipLibCheck: true,
      resolveJsonModule: true,
    };
    const program = ts.createProgram([file], options);
    const host = { getCanonicalFileName: String, getCurrentDirectory: () => __dirname, getNewLine: () => "\n" };
    expect(ts.formatDiagnostics(program.getSemanticDiagnostics(program.getSourceFile(file)), host)).to.equal("");
  });
});
