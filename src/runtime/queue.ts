import { Effect, type Scope } from "effect";
import type { ObjectKey } from "../kube/object.ts";
import { queueAdds, queueDepth, queueRetries, queueSeconds } from "../telemetry/metrics.ts";
import { FairQueue, Priority } from "./priority.ts";
import { makeTimers } from "./timers.ts";

/** When a key gets its next pass. It cancels any timer that an earlier pass set. */
export type PassOutcome =
  | { readonly _tag: "Done"; readonly wakeAt?: number }
  | { readonly _tag: "Backoff" }
  /** The pass wrote to an object that had changed, so a prompt retry is likely to succeed. */
  | { readonly _tag: "Conflict" };

/** Effect's `Queue` has no priorities, and neither merges equal keys nor keeps them from running at once. */
export interface WorkQueue {
  /** A key that is already waiting keeps its place, or moves up. One that is running runs once more. */
  readonly add: (key: ObjectKey, priority: Priority) => void;
  /** Runs passes for ever, `concurrency` at a time, and never two for one key. One worker in 8 is kept for edits. */
  readonly run: <R>(
    concurrency: number,
    pass: (key: ObjectKey, priority: Priority) => Effect.Effect<PassOutcome, never, R>,
  ) => Effect.Effect<never, never, R>;
}

const FIRST_RETRY_MS = { Backoff: 500, Conflict: 20 };
const MAX_RETRY_MS = 300_000;

export const makeQueue = (name: string): Effect.Effect<WorkQueue, never, Scope.Scope> =>
  Effect.gen(function* () {
    const clock = yield* Effect.clock;
    const order = new FairQueue();
    const waiting = new Map<ObjectKey, { priority: Priority; readonly since: number }>();
    /** A running key has a priority here if it was added again during its pass. */
    const running = new Map<ObjectKey, Priority | undefined>();
    const failures = new Map<ObjectKey, number>();
    const idle: Array<() => void> = [];
    const [adds, depth] = [queueAdds.labels(name), queueDepth.labels(name)];
    const [retries, seconds] = [queueRetries.labels(name), queueSeconds.labels(name)];
    for (const counter of [adds, retries]) counter.inc(0);
    depth.set(0);

    const add = (key: ObjectKey, priority: Priority): void => {
      if (running.has(key))
        return void running.set(key, Math.min(running.get(key) ?? priority, priority) as Priority);
      const present = waiting.get(key);
      if (present && present.priority <= priority) return;
      if (present) order.remove(key, present.priority);
      order.add(key, priority);
      waiting.set(key, { priority, since: present?.since ?? clock.unsafeCurrentTimeMillis() });
      if (!present) adds.inc();
      depth.set(waiting.size);
      idle.pop()?.();
    };
    const timers = yield* makeTimers(add);

    const start = (key: ObjectKey): Priority => {
      const { priority = Priority.Resync, since = 0 } = waiting.get(key) ?? {};
      waiting.delete(key);
      running.set(key, undefined);
      timers.clear(key);
      depth.set(waiting.size);
      seconds.observe((clock.unsafeCurrentTimeMillis() - since) / 1000);
      return priority;
    };

    const finish = (key: ObjectKey, priority: Priority, next: PassOutcome): void => {
      if (next._tag === "Done") {
        failures.delete(key);
        if (next.wakeAt !== undefined) timers.set(key, next.wakeAt, Priority.Creation);
      } else {
        const count = (failures.get(key) ?? 0) + 1;
        failures.set(key, count);
        retries.inc();
        // Keys that keep failing must not delay edits.
        const demoted = next._tag === "Backoff" && priority === Priority.Edit ? Priority.Creation : priority;
        const delay = Math.min(FIRST_RETRY_MS[next._tag] * 2 ** (count - 1), MAX_RETRY_MS);
        timers.set(key, clock.unsafeCurrentTimeMillis() + delay * (1 - Math.random() / 5), demoted);
      }
      const again = running.get(key);
      running.delete(key);
      if (again !== undefined) add(key, again);
    };

    return {
      add,
      run: (concurrency, pass) => {
        const shared = concurrency - Math.floor(concurrency / 8);
        const hasWork = (): boolean => (running.size < shared ? waiting.size > 0 : order.has(Priority.Edit));
        const untilWork = Effect.async<void>((resume) => {
          if (hasWork()) resume(Effect.void);
          else idle.push(() => resume(Effect.void));
        });
        const worker = Effect.forever(
          Effect.suspend(() => {
            const key = hasWork() ? order.shift() : undefined;
            if (key === undefined) return untilWork;
            const priority = start(key);
            return Effect.map(pass(key, priority), (next) => finish(key, priority, next));
          }),
        );
        const workers = Effect.replicateEffect(worker, concurrency, { concurrency, discard: true });
        return Effect.zipRight(workers, Effect.never);
      },
    };
  });
