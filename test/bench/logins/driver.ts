// The program that runs in the driver's pod. Its arguments are a Job in JSON, and the descriptors of UDP sockets that
// are connected to the KDC. It prints the result in JSON.
import { requestsOf } from "./messages.ts";
import { rate } from "./rate.ts";
import { type Address, askOverTcp, storm } from "./storm.ts";

export interface Target extends Address {
  readonly realm: string;
  readonly client: string;
  /** The client's key, in hexadecimal. */
  readonly key: string;
  readonly service?: string;
}

export interface Job extends Target {
  readonly work: keyof typeof WORK;
  readonly count: number;
}

const job: Job = JSON.parse(process.argv[2]);
const sockets = process.argv.slice(3).map(Number);
const kdc = { host: job.host, port: job.port };
const requests = requestsOf(job.realm, job.client, Buffer.from(job.key, "hex"));
const many = <A>(make: () => A) => Array.from({ length: job.count }, make);

const WORK = {
  storm: () =>
    storm(
      kdc,
      many(() => [requests.withoutPreauth(), requests.login()]),
    ),
  logins: () => rate(sockets, many(requests.login)),
  tickets: async () =>
    rate(
      sockets,
      many(await requests.serviceTickets(job.service!, async (first) => (await askOverTcp(kdc, first))!)),
    ),
};

console.log(JSON.stringify(await WORK[job.work]()));
