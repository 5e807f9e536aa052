import { Array as Arr, Effect, Either } from "effect";
import { primaryPod, replicaPods } from "../../backends/managed/names.ts";
import type { KubeError } from "../../kube/errors.ts";
import type { Kube } from "../../kube/kube.ts";
import { timestamp } from "../../runtime/conditions.ts";
import { progress } from "../output.ts";
import type { KdcPod } from "../realm/kdcs.ts";
import type { Server } from "../realm/server.ts";
import type { KdcRequest } from "./log-line.ts";
import { readLog } from "./read.ts";

/** From when a KDC's log was read, or why it could not be. */
export interface Coverage {
  readonly name: string;
  readonly from?: string;
  readonly problem?: string;
}

/** Reads every KDC's log, and says what is missing from each. It fails only if none can be read. */
export const readLogs = (
  server: Server,
  pods: ReadonlyArray<KdcPod>,
  since: number,
  now: number,
): Effect.Effect<{ kdcs: ReadonlyArray<Coverage>; requests: ReadonlyArray<KdcRequest> }, KubeError, Kube> =>
  Effect.gen(function* () {
    const { realm, replicas = 1 } = server.spec;
    const read = (pod: KdcPod) => Effect.either(readLog(pod, realm, since, now));
    const results = yield* Effect.forEach(pods, read, { concurrency: 3 });
    const logs = Arr.getRights(results);
    if (logs.length === 0) return yield* Arr.getLefts(results)[0]!;
    const absent = [primaryPod(server.name), ...replicaPods(server.name, replicas - 1)].filter(
      (name) => !pods.some(({ pod }) => pod === name),
    );
    const kdcs: ReadonlyArray<Coverage> = [
      ...results.map((result, at) => ({
        name: pods[at]!.pod,
        ...(Either.isLeft(result)
          ? { problem: result.left.message }
          : { from: timestamp(result.right.from) }),
      })),
      ...absent.map((name) => ({ name, problem: "Its pod does not exist." })),
    ];
    for (const { name, from, problem } of kdcs) {
      if (problem) yield* progress(`The log of ${name} is left out. ${problem}`);
      else if (from !== timestamp(since)) yield* progress(`The log of ${name} goes back only to ${from}.`);
    }
    return { kdcs, requests: logs.flatMap(({ requests }) => requests) };
  });
