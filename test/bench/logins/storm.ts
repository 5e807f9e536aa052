import { connect, type Socket } from "node:net";
import type { Exchange } from "./messages.ts";

export interface Address {
  readonly host: string;
  readonly port: number;
}

const GIVE_UP_MS = 30_000;

function open(kdc: Address) {
  const socket = connect(kdc).setTimeout(GIVE_UP_MS, () => socket.destroy());
  const chunks: Buffer[] = [];
  // MIT closes a connection after its reply. An error closes it too, and counts as no answer.
  socket.on("data", (chunk) => chunks.push(chunk)).on("error", () => {});
  const reply = new Promise<Buffer | undefined>((resolve) =>
    socket.on("close", () => resolve(chunks.length > 0 ? Buffer.concat(chunks).subarray(4) : undefined)),
  );
  return { socket, reply };
}

function send(socket: Socket, request: Buffer) {
  const length = Buffer.alloc(4);
  length.writeUInt32BE(request.length);
  socket.write(Buffer.concat([length, request]));
}

/** Gives nothing if the KDC drops the connection or stays silent. There is no second try. */
export function askOverTcp(kdc: Address, request: Buffer): Promise<Buffer | undefined> {
  const { socket, reply } = open(kdc);
  send(socket, request);
  return reply;
}

/**
 * Begins all logins at once: Node opens every first connection before it writes to any. Each login is a list of
 * exchanges, with a connection for each. Times are from the common start.
 */
export async function storm(kdc: Address, logins: Exchange[][]) {
  const start = performance.now();
  const results = await Promise.all(
    logins.map(async (exchanges) => {
      const checks = [];
      for (const { request, check } of exchanges) {
        const reply = await askOverTcp(kdc, request);
        if (!reply) return [];
        checks.push(() => check(reply));
      }
      return [{ checks, time: performance.now() - start }];
    }),
  );
  const answered = results.flat();
  for (const { checks } of answered) for (const check of checks) check();
  return {
    unanswered: logins.length - answered.length,
    slow: answered.filter(({ time }) => time > 1000).length,
    slowest: Math.max(0, ...answered.map(({ time }) => time)),
  };
}
