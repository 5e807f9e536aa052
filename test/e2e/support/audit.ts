import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";
import { sandboxLogPath } from "./cluster.ts";

export interface Write {
  verb: string;
  resource: string;
  subresource?: string;
  namespace?: string;
  name?: string;
  code: number;
}

/** Requests are logged as they end, and those that end together can be logged in either order. */
const DISORDER_MS = 10_000;

/**
 * The end of the audit log, back to at least that time. The whole log grows to hundreds of megabytes. Parsing it
 * would block the test's process for seconds, and with it a proxy that the operator depends on.
 */
function eventsBackTo(time: number) {
  const path = sandboxLogPath("audit");
  for (let bytes = 2 ** 18; ; bytes *= 4) {
    const text = execFileSync("tail", ["-c", `${bytes}`, path], { encoding: "utf8", maxBuffer: bytes });
    const isWhole = statSync(path).size <= bytes;
    const completeLines = text.split("\n").slice(isWhole ? 0 : 1, -1);
    const events = completeLines.map((line) => JSON.parse(line));
    if (isWhole || Date.parse(events[0].stageTimestamp) < time - DISORDER_MS) return events;
  }
}

/** What the operator asked the API server to change since then, refused requests included. */
export function operatorWrites(since: Date): Write[] {
  return eventsBackTo(since.getTime())
    .filter((event) => new Date(event.requestReceivedTimestamp) >= since)
    .map(({ verb, objectRef: { resource, subresource, namespace, name }, responseStatus: { code } }) => {
      return { verb, resource, subresource, namespace, name, code };
    });
}
