import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import type { AddressInfo } from "node:net";
import type { Duplex, Readable, Writable } from "node:stream";
import { connection } from "../support/http.ts";

/**
 * - `down`: connections are cut as they arrive.
 * - `stalled`: nothing moves, and everything is delivered afterwards.
 * - `throttled`: every other request gets 429.
 * - `forgetful`: writes are carried out, but their answers are lost.
 * - `silent`: watches stay open and say nothing.
 */
export type Weather = "clear" | "down" | "stalled" | "throttled" | "forgetful" | "silent";

const TOO_MANY = JSON.stringify({ kind: "Status", code: 429, reason: "TooManyRequests", message: "later" });

/** A way to the API server that can be made to fail. It adds no credentials of its own. */
export class FaultyProxy {
  /** Of every request, in order. */
  readonly urls: string[] = [];
  /** How many requests or chunks each weather has harmed. */
  readonly harmed = { down: 0, stalled: 0, throttled: 0, forgetful: 0, silent: 0 };
  #onRequest = (_line: string): void => {};
  #weather: Weather = "clear";
  #held: Array<() => void> = [];
  readonly #sockets = new Set<Duplex>();
  readonly #agent = new https.Agent({ ca: connection.tls.ca, keepAlive: true });
  readonly #server = http.createServer({ keepAliveTimeout: 0 });

  /** Gives its address. */
  async listen(): Promise<string> {
    this.#server
      .on("connection", (socket) => {
        this.#sockets.add(socket.on("close", () => this.#sockets.delete(socket)));
        if (this.#strikes("down")) socket.destroy();
      })
      .on("request", (request, response) => this.#answer(request, response))
      .on("upgrade", (request, socket) => this.#upgrade(request, socket));
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  set(weather: Weather): void {
    this.#weather = weather;
    if (weather === "down") for (const socket of this.#sockets) socket.destroy();
    if (weather !== "stalled") for (const deliver of this.#held.splice(0)) deliver();
  }

  /** Resolves at the next request whose method and URL match, after `action`. One can wait at a time. */
  seen(pattern: RegExp, action = () => {}): Promise<void> {
    return new Promise((resolve) => {
      this.#onRequest = (line) => {
        if (!pattern.test(line)) return;
        this.#onRequest = () => {};
        action();
        resolve();
      };
    });
  }

  /** Turns `stalled` at that request. An exec starts, but gets no input and gives no output. */
  stallAt = (pattern: RegExp): Promise<void> => this.seen(pattern, () => this.set("stalled"));

  close(): void {
    this.set("down");
    this.#server.close();
    this.#agent.destroy();
  }

  #strikes(weather: Exclude<Weather, "clear">): boolean {
    if (this.#weather === weather) this.harmed[weather]++;
    return this.#weather === weather;
  }

  #relay(from: Readable, to: Writable, isLost = () => false): void {
    const deliver = (step: () => void) => (this.#strikes("stalled") ? this.#held.push(step) : step());
    from.on("data", (chunk) => isLost() || deliver(() => to.write(chunk)));
    from.on("end", () => deliver(() => to.end()));
    from.on("error", () => to.destroy());
  }

  #forward({ method, url, headers: given }: http.IncomingMessage, back: Writable) {
    const { host: _, ...headers } = given;
    this.urls.push(url!);
    this.#onRequest(`${method} ${url}`);
    const upstream = https.request(connection.server + url, { method, headers, agent: this.#agent });
    back.on("close", () => back.writableEnded || upstream.destroy());
    return upstream.on("error", () => back.destroy());
  }

  #answer(request: http.IncomingMessage, response: http.ServerResponse): void {
    if (this.#strikes("throttled") && this.harmed.throttled % 2 === 1) {
      response.writeHead(429, { "retry-after": "1", "content-type": "application/json" }).end(TOO_MANY);
      return;
    }
    const isWatch = /[?&]watch=/.test(request.url!);
    const upstream = this.#forward(request, response).on("response", (answer) => {
      if (request.method !== "GET" && this.#strikes("forgetful")) return void response.destroy();
      response.writeHead(answer.statusCode!, answer.headers).flushHeaders();
      this.#relay(answer, response, () => isWatch && this.#strikes("silent"));
    });
    this.#relay(request, upstream);
  }

  #upgrade(request: http.IncomingMessage, socket: Duplex): void {
    const begin = ({ statusCode, statusMessage, headers }: http.IncomingMessage) => {
      const lines = Object.entries(headers).map(([name, value]) => `${name}: ${String(value)}\r\n`);
      socket.write(`HTTP/1.1 ${statusCode} ${statusMessage}\r\n${lines.join("")}\r\n`);
    };
    socket.on("error", () => socket.destroy());
    this.#forward(request, socket)
      .on("response", (refusal) => {
        delete refusal.headers["transfer-encoding"];
        begin(refusal);
        this.#relay(refusal, socket);
      })
      .on("upgrade", (answer, peer, head) => {
        begin(answer);
        socket.write(head);
        socket.on("close", () => peer.destroy());
        this.#relay(peer, socket);
        this.#relay(socket, peer);
      })
      .end();
  }
}
