import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

export const S3 = {
  endpoint: "http://mirror.lab:9000",
  bucket: "backups",
  accessKey: "LABACCESSKEY",
  secretKey: "lab-secret-key",
};

/** A bucket in memory. It checks the access key's id, but not the signature. */
export async function startS3() {
  const objects = new Map<string, Buffer>();
  const written = new Map<string, Date>();
  const faults = { refusesUploads: false };
  const server = createServer(async (request, response) => {
    const [, bucket, ...path] = new URL(request.url!, S3.endpoint).pathname.split("/");
    const [key, body] = [path.join("/"), await buffer(request)];
    if (!request.headers.authorization?.includes(`Credential=${S3.accessKey}/`)) return response.writeHead(403).end();
    if (bucket !== S3.bucket) return response.writeHead(404).end();
    if (request.method === "PUT" && faults.refusesUploads) return response.writeHead(403).end();
    if (request.method === "PUT") {
      objects.set(key, body);
      written.set(key, new Date());
    } else if (request.method === "DELETE") objects.delete(key);
    else if (key === "") {
      const contents = [...objects.keys()].map((name) => {
        const modified = (written.get(name) ?? new Date()).toISOString();
        return `<Contents><Key>${name}</Key><Size>${objects.get(name)!.length}</Size><LastModified>${modified}</LastModified></Contents>`;
      });
      response.write(`<ListBucketResult>${contents.join("")}</ListBucketResult>`);
    } else if (objects.has(key)) response.write(objects.get(key));
    else response.writeHead(404);
    response.end();
  });
  await once(server.listen(9000, "192.168.100.1"), "listening");
  return { objects, faults, stop: () => void server.close().closeAllConnections() };
}
