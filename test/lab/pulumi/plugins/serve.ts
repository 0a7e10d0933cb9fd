import * as grpc from "@grpc/grpc-js";

/** The engine's address, which is a plugin's last argument. */
export const engineAddress = process.argv.at(-1) ?? "";

/** Adapts a function to a gRPC method. The engine shows the message of whatever it throws. */
export function unary<Request, Response>(
  handle: (request: Request) => Response | Promise<Response>,
): grpc.handleUnaryCall<Request, Response> {
  return (call, respond) => {
    Promise.resolve(call.request)
      .then(handle)
      .then(
        (response) => respond(null, response),
        ({ message, metadata }: Error & { metadata?: grpc.Metadata }) =>
          respond({ code: grpc.status.UNKNOWN, details: message, metadata }),
      );
  };
}

/** Serves a plugin and tells the engine its port. Methods left out answer "unimplemented". */
export function serve(service: grpc.ServiceDefinition, methods: grpc.UntypedServiceImplementation): void {
  const server = new grpc.Server({ "grpc.max_receive_message_length": -1 });
  server.addService(service, methods);
  server.bindAsync("127.0.0.1:0", grpc.ServerCredentials.createInsecure(), (error, port) => {
    if (error) throw error;
    console.log(String(port));
  });
}
