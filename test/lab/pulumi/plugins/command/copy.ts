// CopyToRemote for one file asset: SFTP as the login user, with no say over the file's mode or owner.
import { randomBytes } from "node:crypto";
import { promisify } from "node:util";
import type { Context, ResourceType } from "../provider";
import { type Properties, secret } from "../values";
import { type Connection, dial } from "./dial";

async function copy(inputs: Properties, context: Context): Promise<Properties> {
  const { connection, source, remotePath } = inputs as {
    connection: Connection;
    source: { path: string };
    remotePath: string;
  };
  const client = await dial(connection, context);
  try {
    const sftp = await promisify(client.sftp.bind(client))();
    await promisify<string, string>(sftp.fastPut.bind(sftp))(source.path, remotePath);
    return {};
  } finally {
    client.end();
  }
}

const contentAndPlace = ({ source, remotePath }: Properties): string =>
  `${(source as { hash: string }).hash} ${String(remotePath)}`;

export const copyType: ResourceType = {
  computed: [],
  check: (inputs) => ({ ...inputs, connection: secret(inputs.connection) }),
  replacedBy: (input) => input === "triggers",
  create: async (inputs, context) => ({
    id: context.name + randomBytes(4).toString("hex"),
    outputs: await copy(inputs, context),
  }),
  // A new host alone copies nothing.
  update: async (inputs, state, context) =>
    contentAndPlace(inputs) === contentAndPlace(state) ? {} : copy(inputs, context),
};
