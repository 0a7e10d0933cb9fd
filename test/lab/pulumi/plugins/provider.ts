// The provider protocol, shared by the plugin doubles. It speaks gRPC itself because loading the SDK takes a second.
import { credentials } from "@grpc/grpc-js";
import { EngineClient } from "@pulumi/pulumi/proto/engine_grpc_pb";
import { LogRequest, LogSeverity } from "@pulumi/pulumi/proto/engine_pb";
import { PluginInfo } from "@pulumi/pulumi/proto/plugin_pb";
import { ResourceProviderService } from "@pulumi/pulumi/proto/provider_grpc_pb";
import * as rpc from "@pulumi/pulumi/proto/provider_pb";
import { Empty } from "google-protobuf/google/protobuf/empty_pb";
import { type JavaScriptValue, Struct } from "google-protobuf/google/protobuf/struct_pb";
import { isDeepStrictEqual } from "node:util";
import { engineAddress, serve, unary } from "./serve";
import { type Properties, reveal, unknowns } from "./values";

export interface Context {
  name: string;
  /** Fires when the user cancels, or when `customTimeouts` runs out. */
  signal: AbortSignal;
  /** A "status" is a live line that the final summary leaves out. */
  log(kind: "status" | "warning" | "error", message: string): void;
}

/** A resource whose outputs are its inputs, secret where they were, plus those that it computes. */
export interface ResourceType {
  /** Outputs that are unknown in a preview. */
  computed: string[];
  /** Returns the inputs with their defaults, or throws. */
  check(inputs: Properties): Properties;
  replacedBy(input: string): boolean;
  create(inputs: Properties, context: Context): Promise<{ id: string; outputs: Properties }>;
  update?(inputs: Properties, state: Properties, context: Context): Promise<Properties>;
  delete?(state: Properties, context: Context): Promise<void>;
}

const engine = new EngineClient(engineAddress, credentials.createInsecure());
const cancellation = new AbortController();

const decode = (struct: Struct | undefined): Properties => struct?.toJavaScript() ?? {};
const encode = (properties: Properties): Struct => Struct.fromJavaScript(properties as Record<string, JavaScriptValue>);

/** Runs one operation, and answers only once the engine has all of its log lines, in order. */
async function operate<T>(
  request: rpc.CreateRequest | rpc.UpdateRequest | rpc.DeleteRequest,
  operation: (context: Context) => Promise<T>,
): Promise<T> {
  const severities = { status: LogSeverity.INFO, warning: LogSeverity.WARNING, error: LogSeverity.ERROR };
  const deadline = request.getTimeout() > 0 ? [AbortSignal.timeout(request.getTimeout() * 1000)] : [];
  let logged: Promise<unknown> = Promise.resolve();
  const log: Context["log"] = (kind, message) => {
    const line = new LogRequest().setUrn(request.getUrn()).setSeverity(severities[kind]).setMessage(message);
    logged = logged.then(() => new Promise((sent) => engine.log(line.setEphemeral(kind === "status"), sent)));
  };
  try {
    return await operation({
      name: request.getName(),
      signal: AbortSignal.any([cancellation.signal, ...deadline]),
      log,
    });
  } finally {
    await logged;
  }
}

function diff(type: ResourceType, olds: Properties, news: Properties): rpc.DiffResponse {
  // A value that only turns secret counts as an update for a command, and as nothing for a bridged resource.
  const [before, after] = type.update ? [olds, news] : [reveal(olds), reveal(news)];
  const changed = Object.keys({ ...before, ...after }).filter((key) => !isDeepStrictEqual(before[key], after[key]));
  const { DIFF_SOME, DIFF_NONE } = rpc.DiffResponse.DiffChanges;
  return new rpc.DiffResponse()
    .setChanges(changed.length > 0 ? DIFF_SOME : DIFF_NONE)
    .setDiffsList(changed)
    .setReplacesList(changed.filter((key) => type.replacedBy(key)));
}

export function serveProvider(version: string, types: Record<string, ResourceType>): void {
  function typeOf(request: { getType(): string }): ResourceType {
    const type = types[request.getType()];
    if (!type) throw new Error(`the lab has no double of ${request.getType()}`);
    return type;
  }

  serve(ResourceProviderService, {
    getPluginInfo: unary(() => new PluginInfo().setVersion(version)),
    configure: unary(() => new rpc.ConfigureResponse().setAcceptsecrets(true).setSupportspreview(true)),
    check: unary((request: rpc.CheckRequest) =>
      new rpc.CheckResponse().setInputs(encode(typeOf(request).check(decode(request.getNews())))),
    ),
    diff: unary((request: rpc.DiffRequest) =>
      diff(typeOf(request), decode(request.getOldInputs()), decode(request.getNews())),
    ),
    create: unary(async (request: rpc.CreateRequest) => {
      const type = typeOf(request);
      const inputs = decode(request.getProperties());
      const { id, outputs } = request.getPreview()
        ? { id: "", outputs: unknowns(...type.computed) }
        : await operate(request, (context) => type.create(reveal(inputs), context));
      return new rpc.CreateResponse().setId(id).setProperties(encode({ ...inputs, ...outputs }));
    }),
    update: unary(async (request: rpc.UpdateRequest) => {
      const type = typeOf(request);
      const inputs = decode(request.getNews());
      const state = reveal(decode(request.getOlds()));
      const outputs = request.getPreview()
        ? unknowns(...type.computed)
        : await operate(request, async (context) => type.update?.(reveal(inputs), state, context));
      return new rpc.UpdateResponse().setProperties(encode({ ...inputs, ...outputs }));
    }),
    delete: unary(async (request: rpc.DeleteRequest) => {
      const state = reveal(decode(request.getProperties()));
      await operate(request, async (context) => typeOf(request).delete?.(state, context));
      return new Empty();
    }),
    // None of these resources can be read back: a refresh returns what is stored.
    read: unary((request: rpc.ReadRequest) =>
      new rpc.ReadResponse()
        .setId(request.getId())
        .setProperties(request.getProperties())
        .setInputs(request.getInputs()),
    ),
    cancel: unary(() => {
      cancellation.abort();
      return new Empty();
    }),
  });
}
