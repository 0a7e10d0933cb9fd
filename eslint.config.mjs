import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import ts from "typescript-eslint";

const PULUMI = { group: ["@pulumi/*"], allowTypeImports: true, message: "This layer makes plain data and text." };
const TESTS = { regex: "^\\.[./]*/test/", message: "Only tests import from test/." };
const CALLERS = { regex: "^\\.[./]*/(cli|deployments)(/|$)", message: "The library does not import its callers." };

function restrict(files, ...patterns) {
  return {
    files: [files],
    ignores: ["**/*.test.ts"],
    rules: { "@typescript-eslint/no-restricted-imports": ["error", { patterns: [TESTS, ...patterns] }] },
  };
}

/** From the bottom up. A folder imports only from those before it, and types from anywhere. */
const LAYERS = ["settings", "shell", "pulumi", "distribution", "hypervisor", "plan", "addons", "node"];
const WITHOUT_PULUMI = ["settings", "shell", "distribution"];
/** The one that makes machines knows nothing of Kubernetes, and no add-on knows how they are made. */
const APART = { hypervisor: ["distribution"], addons: ["hypervisor"] };

/** A rule for each depth of folder, since the way out of a layer is that many `../`. */
function layer(name, index) {
  const isPlain = WITHOUT_PULUMI.includes(name);
  const below = LAYERS.slice(0, index).filter((it) => !APART[name]?.includes(it) && !(isPlain && it === "pulumi"));
  return [1, 2, 3].map((depth) => {
    const upwards = {
      regex: `^(\\.\\./){${depth}}(?!(${[...below, "\\.\\./cloudinit"].join("|")})(/|$))`,
      allowTypeImports: true,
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
    files: ["**/*.cjs"],
    languageOptions: { sourceType: "commonjs", globals: { __dirname: "readonly" } },
    rules: { "@typescript-eslint/no-require-imports": "off" },
  },
  restrict("{cli,deployments}/**/*.ts"),
  restrict("{index,components/**/*}.ts", CALLERS),
  restrict("cloudinit/**/*.ts", CALLERS, PULUMI, { regex: "/components(/|$)", message: "It takes plain data." }),
  ...LAYERS.flatMap(layer),
);
