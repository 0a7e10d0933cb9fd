import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import ts from "typescript-eslint";

const PULUMI = { group: ["@pulumi/*"], allowTypeImports: true, message: "This layer makes plain data and text." };
const TESTS = { regex: "^\\.[./]*/test/", message: "Only tests import from test/." };
const CALLERS = { regex: "^\\.[./]*/(cli|deployments)(/|$)", message: "The library does not import its callers." };

const COMPAT = { regex: "(^|/)compat/", message: "Older formats are met at the edges, which eslint.config.mjs lists." };

/** Where state or a node's report comes in, or a resource of an older format has to be declared. */
const EDGES = [
  "cli/{stored-cluster,verify/services}.ts",
  "components/compat/*.ts",
  "components/hypervisor/proxmox/providers/{file-sweeper,template-keeper}.ts",
  "components/providers/ledger.ts",
  "components/resources/{addons,autoscaling,cluster-context,ledger,node,rollout}.ts",
  "components/rollout/{observe,operations,this-run}.ts",
];

function restrict(files, ...patterns) {
  const rule = (...more) => ({
    "@typescript-eslint/no-restricted-imports": ["error", { patterns: [TESTS, ...patterns, ...more] }],
  });
  return [
    { files: [files], ignores: ["**/*.test.ts"], rules: rule() },
    { files: [files], ignores: ["**/*.test.ts", ...EDGES], rules: rule(COMPAT) },
  ];
}

/** From the bottom up. A folder imports only from those before it, types too. */
const LAYERS =
  "settings shell pulumi distribution hypervisor ledger plan addons backup guest rollout recovery providers resources".split(
    " ",
  );
const WITHOUT_PULUMI = ["settings", "shell", "distribution", "ledger", "plan", "addons", "guest"];
/** The one that makes machines knows nothing of Kubernetes. */
const APART = { hypervisor: ["distribution"] };

/** A rule for each depth of folder, since the way out of a layer is that many `../`. */
function layer(name, index) {
  const isPlain = WITHOUT_PULUMI.includes(name);
  const below = LAYERS.slice(0, index).filter((it) => !APART[name]?.includes(it) && !(isPlain && it === "pulumi"));
  return [1, 2, 3].flatMap((depth) => {
    const upwards = {
      regex: `^(\\.\\./){${depth}}(?!(${[...below, "compat", "\\.\\./cloudinit"].join("|")})(/|$))`,
      message: `${name}/ may import only from: ${below.join(", ") || "itself"}.`,
    };
    return restrict(`components/${name}/${"*/".repeat(depth - 1)}*.ts`, CALLERS, upwards, ...(isPlain ? [PULUMI] : []));
  });
}

export default defineConfig(
  globalIgnores(["**/dist"]),
  js.configs.recommended,
  ts.configs.recommended,
  { rules: { "@typescript-eslint/no-unused-vars": ["error", { ignoreRestSiblings: true, argsIgnorePattern: "^_" }] } },
  {
    files: ["index.ts", "{components,cloudinit,cli,deployments}/**/*.ts"],
    ignores: ["**/*.test.ts"],
    extends: [ts.configs.recommendedTypeCheckedOnly],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: { "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }] },
  },
  {
    files: ["test/**/*.ts", "**/*.test.ts"],
    rules: {
      "@typescript-eslint/no-explicit-any": "off",
      "@typescript-eslint/no-require-imports": "off",
      // chai's assertions include bare properties, such as `.to.be.empty`.
      "@typescript-eslint/no-unused-expressions": "off",
    },
  },
  {
    files: ["{components,cloudinit,cli}/**/*.ts"],
    ignores: ["components/compat/*.ts"],
    rules: {
      "no-warning-comments": [
        "error",
        { terms: ["state format", "earlier format", "earlier release"], location: "anywhere" },
      ],
      "no-restricted-syntax": [
        "error",
        { selector: "Identifier[name=/^[fF]ormer|Format\\d/]", message: "Only compat/ knows an older format." },
      ],
    },
  },
  {
    files: ["**/*.cjs"],
    languageOptions: { sourceType: "commonjs", globals: { __dirname: "readonly" } },
    rules: { "@typescript-eslint/no-require-imports": "off" },
  },
  restrict("{cli,deployments}/**/*.ts"),
  restrict("{index,components/**/*}.ts", CALLERS),
  restrict("cloudinit/**/*.ts", CALLERS, PULUMI, { regex: "/components(/|$)", message: "It takes plain data." }),
  ...LAYERS.flatMap(layer),
);
