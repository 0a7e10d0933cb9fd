import { z } from "zod";
import { line, matching, secret } from "./fields";

export const bucket = z.strictObject({
  endpoint: matching(/^(https?:\/\/)?[\w.-]+(:\d+)?\/?$/, "give a host, such as s3.example.com:9000")
    .optional()
    .describe("The service's address; `http://` turns TLS off. Default: Amazon S3."),
  bucket: matching(/^[a-z0-9][a-z0-9.-]+$/, "give the bucket's bare name").describe("The bucket."),
  region: line().optional().describe("Its region."),
  folder: line().optional().describe("A folder in it. Default: the cluster's name."),
  accessKey: secret().describe("Access key id."),
  secretKey: secret().describe("Secret access key."),
});

export type BucketSettings = z.output<typeof bucket>;
