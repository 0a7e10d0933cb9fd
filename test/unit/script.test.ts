import { expect } from "chai";
import { readdirSync } from "node:fs";
import { bashScript, partsOf } from "../../components/shell/script";

const functionsIn = (script: string) => script.match(/^\w+(?=\(\) )/gm);

describe("a rendered script", () => {
  it("holds the functions that its last line can reach, and no others", () => {
    expect(
      functionsIn(bashScript(["shell/step", "distribution/k3s/admin"], {}, "remove_etcd_member a")),
    ).to.have.members(["remove_etcd_member", "has_left_etcd", "kube", "within", "insist"]);
  });

  it("keeps a file's opening statements, and takes no value for a call", () => {
    const script = bashScript(["distribution/k3s/admin"], { NODE: "take_snapshot" }, "true");
    expect(script).to.match(/^ADMIN_KUBECONFIG=/m);
    expect(functionsIn(script)).to.equal(null);
  });

  it("loses no statement with a function, since each file has its statements first", () => {
    for (const file of readdirSync("components", { recursive: true, encoding: "utf8" }).filter((path) =>
      path.endsWith(".sh"),
    ))
      for (const part of partsOf(file.replace(/\.sh$/, "")).slice(1)) expect(part, file).to.match(/(\n|; )[})]\n$/);
  });
});
