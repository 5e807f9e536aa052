import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";

/** How much of a request reaches the service before it hangs. With `all`, it is carried out and its answer is lost. */
export type Reach = "nothing" | "half" | "all";

/** A way to an S3 service on a port of 127.0.0.1, on which one request can be made to hang. */
export async function startS3Proxy(port: number) {
  /** The method and URL of every request, in order. */
  const requests: string[] = [];
  let awaited: { pattern: RegExp; reach?: Reach; reached: () => void } | undefined;

  async function relay(request: http.IncomingMessage, response: http.ServerResponse) {
    const { method, url: path, headers } = request;
    requests.push(`${method} ${path}`);
    const hang = awaited?.pattern.test(requests.at(-1)!) ? awaited : undefined;
    if (hang) awaited = undefined;
    if (hang && !hang.reach) hang.reached();
    const body = await buffer(request);
    if (hang?.reach === "nothing") return hang.reached();
    const upstream = http.request({ host: "127.0.0.1", port, method, path, headers, agent: false });
    upstream.on("error", () => response.destroy());
    response.on("close", () => upstream.destroy());
    if (hang?.reach === "half") return void upstream.write(body.subarray(0, body.length >> 1), hang.reached);
    const [answer] = await once(upstream.end(body), "response");
    if (hang?.reach) return hang.reached();
    answer.pipe(response.writeHead(answer.statusCode, answer.headers));
  }

  const server = http.createServer(
    (request, response) => void relay(request, response).catch(() => response.destroy()),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    endpoint: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    /** Resolves once the next request that matches hangs. */
    hangAt: (pattern: RegExp, reach: Reach) =>
      new Promise<void>((reached) => (awaited = { pattern, reach, reached })),
    /** Resolves when the next request that matches arrives, and lets it pass. */
    seen: (pattern: RegExp) => new Promise<void>((reached) => (awaited = { pattern, reached })),
    close: () => server.close().closeAllConnections(),
  };
}
