// Runs a program under Pulumi's mocks, and records each resource as the engine would be asked for it.
import * as pulumi from "@pulumi/pulumi";
import { isRpcSecret, deserializeProperties, serializeProperties, unwrapRpcSecret } from "@pulumi/pulumi/runtime/rpc";
import { waitForRPCs } from "@pulumi/pulumi/runtime/settings";
import { getStore, withLocalStorage } from "@pulumi/pulumi/runtime/state";
import { createHash } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import { ClusterComponent } from "../../components";

export { API_TOKEN, londonA, stackFile } from "./stack-file";

/** Other resources are given by name. */
export interface Recorded {
  type: string;
  name: string;
  parent: string;
  /** With secrets unwrapped, and without a dynamic provider's code. */
  inputs: Record<string, any>;
  /** The size of that code, or 0. */
  providerBytes: number;
  /** The top-level inputs that are secret. */
  secrets: string[];
  dependsOn: string[];
  urn: string;
  /** The URNs that the engine follows from here, each as often as it does: once more for every input that uses it. */
  edges: string[];
  deletedWith: string;
  protect: boolean;
  deleteBeforeReplace: boolean;
  retainOnDelete: boolean;
  ignoreChanges: string[];
  additionalSecretOutputs: string[];
}

export interface Deployment {
  /** Sorted by name. */
  resources: Recorded[];
  /** What the program returned, with secrets unwrapped. */
  outputs: Record<string, any>;
  secretOutputs: string[];
  warnings: string[];
  /** The one resource of that name and, if several share it, of a type that ends so. */
  named(name: string, type?: string): Recorded;
  /** The resources whose type ends so, such as `VmLegacy`. */
  ofType(type: string): Recorded[];
}

export interface MockOptions {
  /** Default: london-a. */
  stack?: string;
  /** Default: kubestead. */
  project?: string;
  /** The stack's config, with no project prefix. */
  config?: object;
  /** Laid over what a resource returns. */
  state?(resource: pulumi.runtime.MockResourceArgs): object | undefined;
}

/** What the mocked bootstrap command prints. */
export const NODE_TOKEN = `K10${"ab".repeat(32)}::node:printedbythebootstrapcommand`;

const KUBECONFIG = JSON.stringify({
  clusters: [{ name: "default", cluster: { server: "https://127.0.0.1:6443", "certificate-authority-data": "Y2E=" } }],
  users: [{ name: "default", user: { "client-certificate-data": "Y2VydA==", "client-key-data": "a2V5" } }],
  contexts: [{ name: "default", context: { cluster: "default", user: "default" } }],
});

/** What the mocked RandomPassword of that name returns. */
export function mockPassword(name: string): string {
  return createHash("sha256").update(name).digest("hex").slice(0, 48);
}

function computed({ type, name, inputs }: pulumi.runtime.MockResourceArgs): object {
  if (type.endsWith(":RandomPassword")) return { result: mockPassword(name) };
  if (type.endsWith(":Token")) return { value: `${inputs.userId}!${inputs.tokenName}=${mockPassword(name)}` };
  if (type.endsWith(":PrivateKey")) {
    return { privateKeyOpenssh: pulumi.secret(`private key ${name}\n`), publicKeyOpenssh: `ssh-ed25519 ${name}\n` };
  }
  if (type.endsWith(":VmLegacy")) {
    const macAddress = `BC:24:11:${mockPassword(name).match(/../g)!.slice(0, 3).join(":").toUpperCase()}`;
    const lease = `192.168.100.${100 + (inputs.vmId % 149)}`;
    return { networkDevices: [{ macAddress }], macAddresses: [macAddress], ipv4Addresses: [[lease]] };
  }
  if (type.endsWith(":Command")) {
    return { stdout: name.endsWith("-bootstrap") ? NODE_TOKEN : name.endsWith("-kubeconfig") ? KUBECONFIG : "" };
  }
  return {};
}

function withoutWrappers(value: unknown): unknown {
  return value === undefined ? value : JSON.parse(JSON.stringify(value), (_, part) => unwrapRpcSecret(part));
}

function unwrapped(properties: Record<string, unknown>) {
  const entries = Object.entries(properties).filter(([key]) => key !== "__provider");
  return {
    values: Object.fromEntries(entries.map(([key, value]) => [key, withoutWrappers(value)])),
    secrets: entries.filter(([, value]) => isRpcSecret(value)).map(([key]) => key),
  };
}

const nameIn = (urn: string) => urn.split("::").at(-1)!;

/** Mocks are shown no options, so these are read from the request itself. */
function record(request: any): Recorded {
  const properties = deserializeProperties(request.getObject());
  const { values, secrets } = unwrapped(properties);
  const ofInputs = [...request.getPropertydependenciesMap().values()].flatMap((input) => input.getUrnsList());
  const provider = request.getProvider().replace(/::[^:]*$/, "");
  return {
    urn: "",
    edges: [...request.getDependenciesList(), ...ofInputs, request.getDeletedwith(), provider].filter(Boolean),
    type: request.getType(),
    name: request.getName(),
    parent: nameIn(request.getParent()),
    inputs: values,
    providerBytes: properties.__provider?.length ?? 0,
    secrets,
    dependsOn: request.getDependenciesList().map(nameIn).sort(),
    deletedWith: nameIn(request.getDeletedwith()),
    protect: request.getProtect(),
    deleteBeforeReplace: request.getDeletebeforereplace(),
    retainOnDelete: request.getRetainondelete(),
    ignoreChanges: request.getIgnorechangesList(),
    additionalSecretOutputs: request.getAdditionalsecretoutputsList(),
  };
}

async function run(program: () => object | void, options: MockOptions): Promise<Deployment> {
  const { project = "kubestead", stack = "london-a", config = {}, state } = options;
  const newResource = (resource: pulumi.runtime.MockResourceArgs) => ({
    id: `${resource.name}-id`,
    state: { ...resource.inputs, ...computed(resource), ...state?.(resource) },
  });
  await pulumi.runtime.setMocks({ newResource, call: ({ inputs }) => inputs }, project, stack, false, "acme");
  const asText = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));
  pulumi.runtime.setAllConfig(
    Object.fromEntries(Object.entries(config).map(([key, value]) => [`${project}:${key}`, asText(value)])),
  );

  const resources: Recorded[] = [];
  const warnings: string[] = [];
  const settings: any = getStore().settings;
  const register = settings.monitor.registerResource.bind(settings.monitor);
  settings.monitor.registerResource = (request: unknown, done: (error: unknown, response: any) => void) => {
    const recorded = record(request);
    resources.push(recorded);
    return register(request, (error: unknown, response: any) => {
      recorded.urn = response?.getUrn();
      done(error, response);
    });
  };
  const WARNING = 2;
  settings.engine = {
    log(request: any, done: () => void) {
      if (request.getSeverity() === WARNING) warnings.push(request.getMessage());
      done();
    },
  };

  const returned = Object.entries(program() ?? {}).filter(([, value]) => pulumi.Output.isInstance(value));
  const { values, secrets } = unwrapped(await serializeProperties("outputs", Object.fromEntries(returned)));
  await waitForRPCs();
  resources.sort((one, other) => `${one.name} ${one.type}`.localeCompare(`${other.name} ${other.type}`, "en"));
  const ofType = (ending: string) => resources.filter(({ type }) => type.endsWith(ending));
  const named = (name: string, type = "") => {
    const found = ofType(type).filter((resource) => resource.name === name);
    if (found.length !== 1) throw new Error(`${found.length} resources are named ${name}`);
    return found[0]!;
  };
  return { resources, outputs: values, secretOutputs: secrets, warnings, named, ofType };
}

/** Rejects with the program's first error, also with one thrown inside an `apply`. */
export async function deploy(program: () => object | void, options: MockOptions = {}): Promise<Deployment> {
  const mochas = process.listeners("unhandledRejection");
  process.removeAllListeners("unhandledRejection");
  try {
    return await new Promise((resolve, reject) => {
      process.on("unhandledRejection", reject);
      withLocalStorage(() => run(program, options)).then(resolve, reject);
    });
  } finally {
    // One failed output fails all that were made from it.
    await setImmediate();
    process.removeAllListeners("unhandledRejection");
    for (const listener of mochas) process.on("unhandledRejection", listener);
  }
}

/** A ClusterComponent named as index.ts names it. */
export function deployCluster(args: any, options?: MockOptions): Promise<Deployment> {
  return deploy(() => new ClusterComponent("cluster", args), options);
}

/** index.ts itself, with these settings as its stack's config. */
export function deployProgram(config: object, options?: MockOptions): Promise<Deployment> {
  delete require.cache[require.resolve("../../index")];
  return deploy(() => require("../../index"), { ...options, config });
}

/** The error that a deployment must end with. */
export function failureOf(deployment: Promise<Deployment>): Promise<Error> {
  return deployment.then(
    () => Promise.reject(new Error("the program was expected to fail")),
    (error) => error,
  );
}
