import http from "node:http";
import https from "node:https";
import type { Duplex } from "node:stream";
import tls from "node:tls";
import { MAX_FILE_BYTES } from "./destination.ts";

export interface Route {
  /** The only roots to trust. Without it, Node's built-in ones. */
  readonly ca?: string | undefined;
  /** Opens the TCP connection. Without it, this process does. */
  readonly dial?: ((host: string, port: number) => Duplex) | undefined;
}

const agentFor = (url: URL, { ca, dial }: Route): http.Agent => {
  const isSecure = url.protocol === "https:";
  const agent = isSecure ? new https.Agent({ ca }) : new http.Agent();
  if (!dial) return agent;
  agent.createConnection = (options) => {
    const socket = dial(options.host!, Number(options.port));
    return isSecure ? tls.connect({ ...(options as tls.ConnectionOptions), socket }) : socket;
  };
  return agent;
};

const bodyOf = async (response: http.IncomingMessage): Promise<Buffer | null> => {
  const chunks: Array<Buffer> = [];
  let size = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > MAX_FILE_BYTES)
      throw new Error(`the answer has more than ${MAX_FILE_BYTES} bytes`);
    chunks.push(chunk);
  }
  return size > 0 ? Buffer.concat(chunks) : null;
};

/** A `fetch` for the S3 client, since Node's own takes neither a CA nor a connection. It follows no redirect. */
export const fetchOver =
  (route: Route, signal: AbortSignal): typeof fetch =>
  async (input, init) => {
    const url = new URL(input as string);
    const headers = init?.headers as Record<string, string>;
    const options = { method: init?.method, headers, signal, agent: agentFor(url, route) };
    const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
      (url.protocol === "https:" ? https : http)
        .request(url, options, resolve)
        .on("error", reject)
        .end(init?.body);
    });
    // The client reads an error's code only under exactly this type, which services spell in several ways.
    const type = { "content-type": "application/xml" };
    return new Response(await bodyOf(response), { status: response.statusCode, headers: type });
  };
