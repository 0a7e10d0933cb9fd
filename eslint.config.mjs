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

/** Imports run one way: components -> hypervisor | distribution | addons -> settings, cloudinit. */
function layer(folder, forbidden, ...patterns) {
  const upwards = { regex: forbidden, message: "Imports run from components down to settings and cloudinit." };
  return restrict(`${folder}/**/*.ts`, CALLERS, upwards, ...patterns);
}

const COMPONENTS = "cluster|control-plane|worker-pool|worker-template|node|site|membership|read-settings";
const above = (...names) => `^(\\.\\./)+(${[COMPONENTS, ...names].join("|")})(/|$)`;
const NEED_PULUMI = "hypervisor|dynamic-resource|gate|remote|ledger|protection|report|ansible";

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
  restrict("{cli,deployments}/**/*.ts"),
  restrict("{index,components/**/*}.ts", CALLERS),
  layer("cloudinit", "/components(/|$)", PULUMI),
  layer("components/settings", above(NEED_PULUMI, "distribution", "addons"), PULUMI),
  layer("components/distribution", above(NEED_PULUMI, "addons"), PULUMI),
  layer("components/addons", above(NEED_PULUMI), PULUMI),
  layer("components/hypervisor", above("distribution", "addons")),
);
