// The provider protocol, shared by the plugin doubles. It speaks gRPC itself because loading the SDK takes a second.
import { credentials, Metadata, status } from "@grpc/grpc-js";
import { EngineClient } from "@pulumi/pulumi/proto/engine_grpc_pb";
import { LogRequest, LogSeverity } from "@pulumi/pulumi/proto/engine_pb";
import { PluginInfo } from "@pulumi/pulumi/proto/plugin_pb";
import { ResourceProviderService } from "@pulumi/pulumi/proto/provider_grpc_pb";
import * as rpc from "@pulumi/pulumi/proto/provider_pb";
import { Status } from "@pulumi/pulumi/proto/status_pb";
import { Any } from "google-protobuf/google/protobuf/any_pb";
import { Empty } from "google-protobuf/google/protobuf/empty_pb";
import { type JavaScriptValue, Struct } from "google-protobuf/google/protobuf/struct_pb";
import { isDeepStrictEqual } from "node:util";
import { engineAddress, serve, unary } from "./serve";
import { type Properties, reveal, unknowns } from "./values";

export interface Context {
  name: string;
  /** Says that the resource exists under this id. A failure from then on leaves it in state, to be updated. */
  exists(id: string): void;
  /** Fires when the user cancels, or when `customTimeouts` runs out. */
  signal: AbortSignal;
  /** A "status" is a live line that the final summary leaves out. */
  log(kind: "status" | "warning" | "error", message: string): void;
}

/** A resource whose outputs are its inputs, secret where they were, plus those that it computes. */
export interface ResourceType {
  /** Outputs that are unknown in a preview. */
  computed: string[];
  /** Behind the Terraform bridge, an update keeps those outputs known, and secrecy alone is no change. */
  bridged?: boolean;
  /** Returns the inputs with their defaults, or throws. */
  check(inputs: Properties): Properties;
  replacedBy(input: string, olds: Properties, news: Properties): boolean;
  create(inputs: Properties, context: Context): Promise<{ id: string; outputs: Properties }>;
  update?(inputs: Properties, state: Properties, context: Context): Promise<Properties>;
  delete?(state: Properties, context: Context): Promise<void>;
  /** What a refresh finds: inputs that have drifted, and computed outputs. Nothing, if the resource is gone. */
  read?(state: Properties): Promise<{ drift?: Properties; outputs?: Properties } | undefined>;
}

/** The provider resource's own inputs. */
export const configuration: Properties = {};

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
  let id: string | undefined;
  try {
    return await operation({
      name: request.getName(),
      exists: (given) => (id = given),
      signal: AbortSignal.any([cancellation.signal, ...deadline]),
      log,
    });
  } catch (error) {
    throw id && request instanceof rpc.CreateRequest ? halfMade(error as Error, id, request) : error;
  } finally {
    await logged;
  }
}

function halfMade(error: Error, id: string, request: rpc.CreateRequest): Error {
  const state = request.getProperties();
  const failure = new rpc.ErrorResourceInitFailed().setId(id).setProperties(state).setInputs(state);
  const detail = new Any();
  detail.pack(failure.setReasonsList([error.message]).serializeBinary(), "pulumirpc.ErrorResourceInitFailed");
  const details = new Status().setCode(status.UNKNOWN).setMessage(error.message).setDetailsList([detail]);
  const metadata = new Metadata();
  metadata.add("grpc-status-details-bin", Buffer.from(details.serializeBinary()));
  return Object.assign(error, { metadata });
}

async function read(type: ResourceType, request: rpc.ReadRequest): Promise<rpc.ReadResponse> {
  const [inputs, state] = [decode(request.getInputs()), decode(request.getProperties())];
  const found = type.read ? await type.read(reveal(state)) : {};
  if (!found) return new rpc.ReadResponse();
  return new rpc.ReadResponse()
    .setId(request.getId())
    .setProperties(encode({ ...state, ...found.drift, ...found.outputs }))
    .setInputs(encode({ ...inputs, ...found.drift }));
}

function diff(type: ResourceType, olds: Properties, news: Properties): rpc.DiffResponse {
  const [before, after] = type.bridged ? [reveal(olds), reveal(news)] : [olds, news];
  const changed = Object.keys({ ...before, ...after }).filter((key) => !isDeepStrictEqual(before[key], after[key]));
  const { DIFF_SOME, DIFF_NONE } = rpc.DiffResponse.DiffChanges;
  return new rpc.DiffResponse()
    .setChanges(changed.length > 0 ? DIFF_SOME : DIFF_NONE)
    .setDiffsList(changed)
    .setReplacesList(changed.filter((key) => type.replacedBy(key, before, after)));
}

export function serveProvider(version: string, types: Record<string, ResourceType>): void {
  function typeOf(request: { getType(): string }): ResourceType {
    const type = types[request.getType()];
    if (!type) throw new Error(`the lab has no double of ${request.getType()}`);
    return type;
  }

  serve(ResourceProviderService, {
    getPluginInfo: unary(() => new PluginInfo().setVersion(version)),
    configure: unary((request: rpc.ConfigureRequest) => {
      Object.assign(configuration, reveal(decode(request.getArgs())));
      return new rpc.ConfigureResponse().setAcceptsecrets(true).setSupportspreview(true);
    }),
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
      const state = decode(request.getOlds());
      const kept = Object.fromEntries(Object.entries(state).filter(([key]) => type.computed.includes(key)));
      const outputs = request.getPreview()
        ? !type.bridged && unknowns(...type.computed)
        : await operate(request, async (context) => type.update?.(reveal(inputs), reveal(state), context));
      return new rpc.UpdateResponse().setProperties(encode({ ...inputs, ...kept, ...outputs }));
    }),
    delete: unary(async (request: rpc.DeleteRequest) => {
      const state = reveal(decode(request.getProperties()));
      await operate(request, async (context) => typeOf(request).delete?.(state, context));
      return new Empty();
    }),
    read: unary((request: rpc.ReadRequest) => read(typeOf(request), request)),
    cancel: unary(() => {
      cancellation.abort();
      return new Empty();
    }),
  });
}
