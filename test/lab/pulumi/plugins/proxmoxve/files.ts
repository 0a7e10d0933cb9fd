import { openAsBlob } from "node:fs";
import type { ResourceType } from "../provider";
import type { Properties } from "../values";
import { api, ifMissing, task } from "./client";
import { upload } from "./sftp";

type File = {
  nodeName: string;
  datastoreId: string;
  contentType: string;
  fileName?: string;
  fileMode?: string;
  sourceRaw?: { fileName: string; data: string };
  sourceFile?: { fileName: string; path: string };
  url?: string;
  checksum?: string;
  checksumAlgorithm?: string;
  overwriteUnmanaged?: boolean;
};

const nameOf = (file: File): string => (file.sourceRaw ?? file.sourceFile ?? file).fileName!;
const idOf = (file: File): string => `${file.datastoreId}:${file.contentType}/${nameOf(file)}`;
const storeOf = (file: File): string => `/nodes/${file.nodeName}/storage/${file.datastoreId}`;
const pathOf = (file: File): string => `${storeOf(file)}/content/${encodeURIComponent(idOf(file))}`;

async function isListed(file: File): Promise<boolean> {
  const listed = await api<{ volid: string }[]>("GET", `${storeOf(file)}/content`, { content: file.contentType });
  return listed.some(({ volid }) => volid === idOf(file));
}

async function send(file: File): Promise<void> {
  if (file.sourceRaw) {
    const { path } = await api<{ path: string }>("GET", `/storage/${file.datastoreId}`);
    return upload(file.nodeName, `${path}/${file.contentType}/${nameOf(file)}`, file.sourceRaw.data, file.fileMode);
  }
  const form = new FormData();
  form.set("content", file.contentType);
  form.set("filename", await openAsBlob(file.sourceFile!.path), nameOf(file));
  await task("POST", `${storeOf(file)}/upload`, form);
}

const common = {
  bridged: true,
  computed: [],
  check: (inputs: Properties) => inputs,
  replacedBy: (input: string) => !/timeout|overwrite|uploadMode/i.test(input),
  // The deletion's task is not awaited, so a slow one can take a new file of the same name.
  delete: async (state: Properties) => void (await api("DELETE", pathOf(state as File)).catch(ifMissing)),
};

export const fileType: ResourceType = {
  ...common,
  async create(inputs, context) {
    const file = inputs as File;
    if (await isListed(file))
      context.log("warning", `the existing file "${idOf(file)}" has been overwritten by the resource`);
    await send(file);
    if (!(await isListed(file))) throw new Error(`failed to read file from "${idOf(file)}"`);
    return { id: idOf(file), outputs: {} };
  },
  read: async (state) => ((await isListed(state as File)) ? {} : undefined),
};

export const downloadType: ResourceType = {
  ...common,
  async create(inputs) {
    const file = inputs as File;
    const { url, checksum, checksumAlgorithm, contentType: content, fileName: filename } = file;
    await api("GET", `/nodes/${file.nodeName}/query-url-metadata`, { url });
    if (file.overwriteUnmanaged && (await isListed(file))) await task("DELETE", pathOf(file));
    const parameters = { url, content, filename, checksum, "checksum-algorithm": checksumAlgorithm };
    await task("POST", `${storeOf(file)}/download-url`, parameters);
    return { id: idOf(file), outputs: {} };
  },
  // A listing that fails counts as a file that is gone.
  read: async (state) => ((await isListed(state as File).catch(() => false)) ? {} : undefined),
};
