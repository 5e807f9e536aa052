import { Effect, Option, Stream } from "effect";
import type { KubeError } from "../../kube/errors.ts";
import { Kube } from "../../kube/kube.ts";
import type { LogOptions } from "../../kube/logs.ts";
import type { KdcPod } from "../realm/kdcs.ts";
import { type KdcRequest, parseLogLine } from "./log-line.ts";

/** For each log. The kubelet's default of 10 MiB keeps about 25,000. */
export const MAX_LINES = 100_000;

export interface KdcLog {
  readonly requests: ReadonlyArray<KdcRequest>;
  /** The time from which the log is whole. It is later than was asked for if the pod is younger, or lines are gone. */
  readonly from: number;
}

const timeOf = (line: string): number | undefined => Date.parse(line.split(" ", 1)[0]!) || undefined;

const readRun = (options: LogOptions, realm: string, since: number, now: number) =>
  Effect.gen(function* () {
    const { logs } = yield* Kube;
    const requests: Array<KdcRequest> = [];
    let count = 0;
    let firstRead: number | undefined;
    const sinceSeconds = Math.ceil((now - since) / 1000);
    yield* Stream.runForEachChunk(logs({ ...options, sinceSeconds, tailLines: MAX_LINES }), (lines) =>
      Effect.sync(() => {
        for (const line of lines) {
          count++;
          firstRead ??= timeOf(line);
          const request = parseLogLine(line, options.pod, realm);
          if (request) requests.push(request);
        }
      }),
    );
    // The kubelet serves only the newest file of a log that it has rotated, and does not say so.
    const head = yield* Stream.runHead(logs({ ...options, limitBytes: 64 }));
    const from = count >= MAX_LINES ? firstRead : timeOf(Option.getOrElse(head, () => ""));
    return { requests, from: Math.max(since, from ?? now), isCut: count >= MAX_LINES };
  });

/** The requests in a KDC's log since a time, with those from before its container's last restart. */
export const readLog = (
  { status, ...target }: KdcPod,
  realm: string,
  since: number,
  now: number,
): Effect.Effect<KdcLog, KubeError, Kube> =>
  Effect.gen(function* () {
    const { isCut, ...log } = yield* readRun(target, realm, since, now);
    const endedAt = Date.parse(status?.lastState?.terminated?.finishedAt ?? "");
    // While a container waits to be restarted, its present log is that of the run that ended.
    if (isCut || status?.state?.waiting || !(endedAt > since)) return log;
    const earlier = yield* Effect.option(readRun({ ...target, previous: true }, realm, since, now));
    if (Option.isNone(earlier)) return log;
    const startedAt = Date.parse(status?.state?.running?.startedAt ?? "");
    const isUnbroken = log.from - startedAt < 5000;
    const requests = [...earlier.value.requests, ...log.requests];
    return { ...log, requests, from: isUnbroken ? earlier.value.from : log.from };
  });
