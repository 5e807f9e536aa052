import { Cause, Effect, Exit, Option } from "effect";
import type { ObjectKey } from "../kube/object.ts";
import * as metrics from "../telemetry/metrics.ts";
import { judge, type PassError } from "./errors.ts";
import type { Priority } from "./priority.ts";
import type { PassOutcome } from "./queue.ts";

/** `wakeAt` is a time in milliseconds since the epoch, at which the key gets another pass. */
export type PassResult = void | { readonly wakeAt?: number | undefined };

export type Reconcile<R> = (key: ObjectKey, priority: Priority) => Effect.Effect<PassResult, PassError, R>;

const RESULTS = ["success", "error", "requeue", "requeue_after"] as const;

/** Wraps a reconciler so that it is logged and measured, and so that it cannot crash its worker. */
export const supervise = <R>(
  controller: string,
  reconcile: Reconcile<R>,
): ((key: ObjectKey, priority: Priority) => Effect.Effect<PassOutcome, never, R>) => {
  const active = metrics.activeWorkers.labels(controller);
  const seconds = metrics.reconcileSeconds.labels(controller);
  const errors = metrics.reconcileErrors.labels(controller);
  const panics = metrics.reconcilePanics.labels(controller);
  const count = (result: (typeof RESULTS)[number], by = 1): void => {
    metrics.reconciles.inc({ controller, result }, by);
    if (result === "error") errors.inc(by);
  };
  for (const result of RESULTS) count(result, 0);
  for (const metric of [active, panics]) metric.inc(0);

  const outcomeOf = (exit: Exit.Exit<PassResult, PassError>): Effect.Effect<PassOutcome> => {
    if (Exit.isSuccess(exit)) {
      const wakeAt = exit.value ? exit.value.wakeAt : undefined;
      count(wakeAt === undefined ? "success" : "requeue_after");
      return Effect.succeed({ _tag: "Done", wakeAt });
    }
    const error = Option.getOrUndefined(Cause.failureOption(exit.cause));
    if (!error) {
      count("error");
      panics.inc();
      return Effect.as(Effect.logError("A pass ended in a defect", exit.cause), { _tag: "Backoff" });
    }
    const { next, readiness } = judge(error);
    const failed = next._tag === "Backoff";
    count(failed ? "error" : "requeue");
    // Waiting and stalling repeat at each resync, and the status already reports them.
    const log = failed ? Effect.logWarning(error.message) : Effect.logDebug(error.message);
    return Effect.as(Effect.annotateLogs(log, "reason", readiness?.reason ?? "Conflict"), next);
  };

  return (key, priority) =>
    Effect.suspend(() => {
      const startedAt = performance.now();
      active.inc();
      return Effect.suspend(() => reconcile(key, priority)).pipe(
        Effect.exit,
        Effect.flatMap((exit) => {
          active.dec();
          seconds.observe((performance.now() - startedAt) / 1000);
          return outcomeOf(exit);
        }),
        Effect.annotateLogs({ controller, key }),
      );
    });
};
