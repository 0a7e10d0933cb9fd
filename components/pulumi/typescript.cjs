// Pulumi.yaml preloads this. It starts tsx only with the program: under tsx, Pulumi's SDK takes twice as long to load.
require.extensions[".ts"] = (module, file) => {
  require("tsx/cjs");
  require.extensions[".ts"](module, file);
};
