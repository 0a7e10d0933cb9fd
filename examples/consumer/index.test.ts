import * as pulumi from "@pulumi/pulumi";
import assert from "node:assert/strict";
import { test } from "node:test";

const settings = {
  proxmox: { endpoint: "pve", hosts: ["pve"], preflight: false },
  network: { subnet: "192.168.100.0/24", gateway: "192.168.100.1" },
  image: { url: "https://example.com/debian.qcow2" },
  kubernetes: { version: "v1.36.4+k3s1" },
  controlPlane: { address: "192.168.100.10" },
};

/** What the two commands that kubestead reads from would print. */
const printed: Record<string, string> = {
  "home-server-bootstrap": "K10abc::node:secret",
  "home-server-kubeconfig": JSON.stringify({ clusters: [{ cluster: {} }], users: [{ user: { token: "admin" } }] }),
};

test("kubectl gets the cluster's kubeconfig, as a secret", async () => {
  const stdin = new Promise<{ value: string }>((resolve) => {
    void pulumi.runtime.setMocks({
      newResource({ name, inputs }) {
        if (name === "apps") resolve(inputs.stdin);
        const keys = { privateKeyOpenssh: "private", publicKeyOpenssh: "ssh-ed25519 public" };
        return { id: name, state: { ...inputs, ...keys, result: "random", stdout: printed[name] ?? "" } };
      },
      call: ({ inputs }) => inputs,
    });
  });
  for (const [key, value] of Object.entries(settings)) {
    pulumi.runtime.setConfig(`${pulumi.getProject()}:${key}`, JSON.stringify(value));
  }
  require("./index");

  // Only a secret arrives wrapped.
  assert.match((await stdin).value, /server: https:\/\/192\.168\.100\.10:6443/);
});
