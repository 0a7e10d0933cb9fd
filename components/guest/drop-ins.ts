// The files that a node takes with no restart.
import { distributionOf } from "../distribution";
import type { Member, NodeFile } from "../distribution/contract";
import { bashScript } from "../shell/script";

export function dropInsOf(node: Pick<Member, "settings" | "machine" | "birth">): NodeFile[] {
  const distribution = distributionOf(node.settings);
  const { node: ofNode, admin, server } = distribution.scripts;
  const isServer = node.machine.role === "server";
  const libraries = ["shell/step", "guest/renewal", ofNode, ...(isServer ? [admin, server ?? []].flat() : [])];
  const variables = { ROLE: isServer ? "server" : "worker", NODE: "", SECRETS: [] };
  const program = bashScript(libraries, variables, `run_step ${isServer ? "renew_in_turn" : "renew_if_due"}`);
  return [
    ...distribution.dropIns(node),
    { path: "/usr/local/sbin/kubestead-renew", mode: "0755", content: program },
    { path: "/etc/systemd/system/kubestead-renew.service", mode: "0644", content: RENEWAL_SERVICE },
    { path: "/etc/systemd/system/kubestead-renew.timer", mode: "0644", content: RENEWAL_TIMER },
  ];
}

const RENEWAL_SERVICE = `[Unit]
Description=Renews this node's certificates when they are due, set up by kubestead
[Service]
Type=oneshot
ExecStart=/usr/local/sbin/kubestead-renew
TimeoutStartSec=55min
`;

const RENEWAL_TIMER = `[Timer]
OnCalendar=hourly
RandomizedDelaySec=1h
[Install]
WantedBy=timers.target
`;
