import { load } from "js-yaml";
import { get } from "node:https";
import { setTimeout as sleep } from "node:timers/promises";

interface Kubeconfig {
  clusters: { cluster: Record<string, string> }[];
  users: { user: Record<string, string> }[];
}

export function credentialsOf(kubeconfig: string) {
  const { clusters, users } = load(kubeconfig) as Kubeconfig;
  const decoded = (text: string) => Buffer.from(text, "base64").toString();
  return {
    ca: decoded(clusters[0].cluster["certificate-authority-data"]),
    cert: decoded(users[0].user["client-certificate-data"]),
    key: decoded(users[0].user["client-key-data"]),
  };
}

/** Whether the API server at this address answers an administrator, with its certificate checked. */
export function answers(kubeconfig: string, address: string, timeoutMs = 20_000): Promise<boolean> {
  return new Promise((resolve) => {
    const options = { ...credentialsOf(kubeconfig), agent: false, signal: AbortSignal.timeout(timeoutMs) };
    get(`https://${address}:6443/livez/ping`, options, (response) => resolve(response.resume().statusCode === 200)).on(
      "error",
      () => resolve(false),
    );
  });
}

/** Polls each server while `event` runs. A server counts from the first time that it answers. */
export async function mostDownAtOnce(kubeconfig: string, servers: string[], event: PromiseLike<unknown>) {
  const down = new Set<string>();
  let [most, running] = [0, true];
  const pollers = servers.map(async (server) => {
    for (let seen = false; running; await sleep(700)) {
      const isUp = await answers(kubeconfig, server);
      seen ||= isUp;
      if (isUp) down.delete(server);
      else if (seen) most = Math.max(most, down.add(server).size);
    }
  });
  try {
    await event;
  } finally {
    running = false;
    await Promise.all(pollers);
  }
  return most;
}
