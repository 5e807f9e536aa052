import { readSync, writeSync } from "node:fs";
import type { Exchange } from "./messages.ts";

const DECRYPT_EVERY = 10;

/**
 * Sends each request once, and fails unless each gets a reply of the right type. `sockets` are the descriptors of
 * connected UDP sockets, each with one request in flight. Blocking calls on them cost far less than node:dgram.
 */
export function rate(sockets: number[], exchanges: Exchange[]) {
  const socketOf = (n: number) => sockets[n % sockets.length];
  const send = (n: number) => n < exchanges.length && writeSync(socketOf(n), exchanges[n].request);
  const reply = Buffer.alloc(4096);
  const sample: Array<[Exchange, Buffer]> = [];

  // Otherwise the garbage from building the requests would be collected on the KDC's time.
  gc!();
  const [start, cpuAtStart] = [performance.now(), process.cpuUsage()];
  for (const n of sockets.keys()) send(n);
  for (const [n, exchange] of exchanges.entries()) {
    const length = readSync(socketOf(n), reply, 0, reply.length, null);
    send(n + sockets.length);
    if (reply[0] !== exchange.replyTag) exchange.check(reply);
    if (n % DECRYPT_EVERY === 0) sample.push([exchange, Buffer.from(reply.subarray(0, length))]);
  }
  const [seconds, cpu] = [(performance.now() - start) / 1000, process.cpuUsage(cpuAtStart)];

  for (const [exchange, reply] of sample) exchange.check(reply);
  return { perSecond: exchanges.length / seconds, driverCpu: (cpu.user + cpu.system) / 1e4 / seconds };
}
