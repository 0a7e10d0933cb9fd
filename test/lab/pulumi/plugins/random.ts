// A double of the random plugin's RandomPassword, without its `bcryptHash`.
import { randomInt } from "node:crypto";
import { serveProvider } from "./provider";
import { type Properties, reveal, secret } from "./values";

const DEFAULTS = {
  lower: true,
  upper: true,
  numeric: true,
  special: true,
  minLower: 0,
  minUpper: 0,
  minNumeric: 0,
  minSpecial: 0,
};

type Options = typeof DEFAULTS & { length: number; overrideSpecial?: string };

function check(inputs: Properties): Properties {
  // `number` is the older name of `numeric`.
  const checked = { ...DEFAULTS, numeric: inputs.number ?? true, ...inputs };
  const options = reveal<Options>(checked);
  const shortest = Math.max(1, options.minLower + options.minUpper + options.minNumeric + options.minSpecial);
  if (options.length < shortest) {
    throw new Error(`Attribute length value must be at least ${shortest}, got: ${options.length}`);
  }
  if (!(options.lower || options.upper || options.numeric || options.special)) {
    throw new Error("At least one attribute out of [special,upper,lower,numeric] must be specified");
  }
  return checked;
}

function generate(options: Options): string {
  const classes = [
    { alphabet: "abcdefghijklmnopqrstuvwxyz", allowed: options.lower, minimum: options.minLower },
    { alphabet: "ABCDEFGHIJKLMNOPQRSTUVWXYZ", allowed: options.upper, minimum: options.minUpper },
    { alphabet: "0123456789", allowed: options.numeric, minimum: options.minNumeric },
    {
      alphabet: options.overrideSpecial || "!@#$%&*()-_=+[]{}<>:?",
      allowed: options.special,
      minimum: options.minSpecial,
    },
  ];
  const password: string[] = [];
  const insert = (alphabet: string, count: number): void => {
    for (let inserted = 0; inserted < count; inserted++) {
      password.splice(randomInt(password.length + 1), 0, alphabet.charAt(randomInt(alphabet.length)));
    }
  };
  for (const { alphabet, minimum } of classes) insert(alphabet, minimum);
  insert(classes.map(({ alphabet, allowed }) => (allowed ? alphabet : "")).join(""), options.length - password.length);
  return password.join("");
}

serveProvider("4.21.6", {
  "random:index/randomPassword:RandomPassword": {
    computed: ["result"],
    bridged: true,
    check,
    replacedBy: () => true,
    create: (inputs) => Promise.resolve({ id: "none", outputs: { result: secret(generate(inputs as Options)) } }),
  },
});
