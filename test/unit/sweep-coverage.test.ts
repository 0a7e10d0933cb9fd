import { expect } from "chai";
import { type LabValues, rounds, schemaFields } from "../life/sweep-edits";

describe("the sweep of test/life", () => {
  it("edits every field of the schema", () => {
    const edited = rounds({} as LabValues).flatMap(({ edits }) => Object.keys(edits));
    const isEdited = (field: string) =>
      edited.some((path) => new RegExp(`^${field.replace("*", "[^.]+")}$`).test(path));
    expect(schemaFields().filter((field) => !isEdited(field))).to.eql([]);
  });
});
