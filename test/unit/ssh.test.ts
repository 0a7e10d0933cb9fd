import { expect } from "chai";
import { once } from "node:events";
import { type AddressInfo, connect } from "node:net";
import { Server, utils } from "ssh2";
import { Ssh } from "../../components/shell/ssh";

describe("logging in to a node", () => {
  const keys = utils.generateKeyPairSync("ecdsa", { bits: 256 });
  const servers: Server[] = [];
  after(() => servers.forEach((server) => server.close()));

  async function listen(onConnection: ConstructorParameters<typeof Server>[1]): Promise<number> {
    const server = new Server({ hostKeys: [keys.private] }, onConnection).listen(0, "127.0.0.1");
    servers.push(server);
    await once(server, "listening");
    return (server.address() as AddressInfo).port;
  }

  // A node is always on port 22, so a bastion stands in front of the one here.
  async function behindBastion(nodePort: number | undefined): Promise<Ssh> {
    const port = await listen((client) => {
      client.on("authentication", (login) => login.accept());
      client.on("tcpip", (accept) => {
        const tunnel = accept();
        if (nodePort) tunnel.pipe(connect(nodePort, "127.0.0.1")).pipe(tunnel);
      });
    });
    const bastion = { host: "127.0.0.1", port, user: "jump", privateKey: keys.private, hostKey: keys.public };
    return new Ssh({ user: "us", privateKeys: [keys.private], bastion, shell: "sh" });
  }

  it("backs off after a refused login, and tells of that although sshd then only hangs up", async () => {
    let dials = 0;
    const port = await listen((client) => {
      client.on("error", () => {});
      if (++dials > 1) client.end();
      else client.on("authentication", (login) => login.reject());
    });
    const ssh = await behindBastion(port);
    const node = { name: "node", address: "127.0.0.1", hostKey: keys.public };
    const failure = await ssh.dial(node, { patienceSeconds: 3 }).catch(({ message }) => message);
    ssh.close();
    expect(failure).to.include("refuses the stack's SSH key; check guest.user");
    expect(dials).to.be.at.most(3);
  });

  it("waits for one that is busy, and gives up on one that is silent", async () => {
    const busyPort = await listen((client) => {
      client.on("authentication", (login) => setTimeout(() => login.accept(), 5500));
      client.on("session", (open) =>
        open().on("exec", (start) => {
          const script = start();
          setTimeout(() => (script.write("alive"), script.exit(0), script.end()), 300);
        }),
      );
    });
    const node = { name: "node", address: "127.0.0.1", hostKey: keys.public };
    const runOn = (ssh: Ssh) => ssh.run(node, "", { patienceSeconds: 0, limitSeconds: 0.1 });
    // The second script takes the first one's connection.
    const ask = async (ssh: Ssh) =>
      runOn(ssh)
        .then(() => runOn(ssh))
        .catch(({ message }) => message)
        .finally(() => ssh.close());

    expect(await Promise.all([busyPort, undefined].map((port) => behindBastion(port).then(ask)))).to.eql([
      "alive",
      "node: 127.0.0.1 does not answer on SSH (timed out)",
    ]);
  }).timeout(60_000);
});
