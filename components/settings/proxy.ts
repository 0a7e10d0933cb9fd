import { isIP } from "node:net";
import { unescape } from "node:querystring";
import ipaddr from "ipaddr.js";
import { z } from "zod";
import { password } from "./credentials";
import { line, list, refuse, secret, tidy } from "./fields";

/** The port is spelled out, since curl and Go assume different ones. A password may be typed as it is, or escaped. */
const address = secret((text) => {
  const [, scheme = "http", login, host = ""] = /^(?:(\w+):\/\/)?(?:(.+)@)?([\w.:[\]-]+)\/?$/.exec(tidy(text)) ?? [];
  if (!/^https?$/i.test(scheme) || !URL.canParse(`${scheme}://${host}`))
    refuse("give an HTTP proxy's address, such as http://proxy.example.com:3128");
  const { protocol, hostname, port } = new URL(`${scheme}://${host}`);
  const parts = login?.split(/:(.*)/, 2).map((part) => encodeURIComponent(unescape(part)));
  return `${protocol}//${parts ? `${parts.join(":")}@` : ""}${hostname}:${port || (protocol === "http:" ? 80 : 443)}`;
});

const direct = line((text) => {
  const bare = text.toLowerCase().replace(/^\w+:\/\/|^\*(?=\.)|\/$/g, "");
  // Nothing matches a part of an address, or a range with a dash.
  const isAddress = ipaddr.isValidCIDR(bare)
    ? /^(\d+\.){3}\d|:/.test(bare)
    : isIP(bare.replace(/(?<=\.\d+):\d+$/, "")) > 0;
  const isName = /^[\w.-]+(:\d+)?$/.test(bare) && /[a-z]/.test(bare);
  return isAddress || isName ? bare : refuse("give a host, a .domain, or a range such as 10.0.0.0/8");
});

export const proxy = z.strictObject({
  http: address.optional().describe("The proxy for `http://` addresses, such as `http://proxy.example.com:3128`."),
  https: address.optional().describe("The proxy for `https://` addresses. Default: `http`."),
  noProxy: list(direct)
    .prefault([])
    .describe("Hosts, domains and ranges to reach directly, besides the nodes and the cluster's own."),
  username: line().optional().describe("The login, unless it is in the addresses."),
  password: password.optional().describe("Its password."),
});
