import { once } from "node:events";
import net, { type AddressInfo } from "node:net";
import WebSocket from "ws";
import { connection } from "./http.ts";

/** Serves a pod's port on a free one of 127.0.0.1, as `kubectl port-forward` does, and survives a refused connection. */
export async function portForward({ namespace, pod }: { namespace: string; pod: string }, port: number) {
  const url = `${connection.server}/api/v1/namespaces/${namespace}/pods/${pod}/portforward?ports=${port}`;
  const sockets = new Set<net.Socket>();
  const server = net.createServer({ noDelay: true }, (socket) => {
    sockets.add(socket);
    const remote = new WebSocket(url, "v4.channel.k8s.io", {
      ...connection.tls,
      headers: connection.headers,
    });
    // A frame starts with its channel, of which 0 has the data. Each channel's first frame only names the port.
    const opened = new Set<number>();
    remote.on("open", () => socket.on("data", (data) => remote.send(Buffer.concat([Buffer.of(0), data]))));
    remote.on("message", (frame: Buffer) => {
      if (!opened.has(frame[0])) opened.add(frame[0]);
      else if (frame[0] === 0) socket.write(frame.subarray(1));
      else socket.destroy();
    });
    remote.on("error", () => socket.destroy()).on("close", () => socket.end());
    socket.on("error", () => {}).on("close", () => (sockets.delete(socket), remote.terminate()));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return {
    port: (server.address() as AddressInfo).port,
    /** Breaks the connections that are open. */
    cut: () => sockets.forEach((socket) => socket.destroy()),
  };
}
