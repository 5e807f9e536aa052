import { Effect, type Scope } from "effect";
import type { ObjectKey } from "../kube/object.ts";
import { queueAdds, queueDepth, queueRetries, queueSeconds } from "../telemetry/metrics.ts";
import { makeAlarms } from "./alarms.ts";
import { backoff } from "./backoff.ts";
import { FairQueue, Priority } from "./priority.ts";

/** What follows a pass. It replaces whatever the pass before asked for. */
export type PassOutcome =
  | { readonly _tag: "Done"; readonly wakeAt?: number }
  | { readonly _tag: "Backoff" }
  /** The pass lost a race, so the next one is likely to succeed. */
  | { readonly _tag: "Conflict" };

export interface Queue {
  /** A key that is already waiting keeps its place, or moves up. One that is running runs once more. */
  readonly add: (key: ObjectKey, priority: Priority) => void;
  /** Runs passes for ever, `concurrency` at a time, and never two for one key. One worker in 8 is kept for edits. */
  readonly run: <R>(
    concurrency: number,
    pass: (key: ObjectKey, priority: Priority) => Effect.Effect<PassOutcome, never, R>,
  ) => Effect.Effect<never, never, R>;
}

const DELAYS = { Backoff: backoff(500, 300_000), Conflict: backoff(20, 300_000) };

export const makeQueue = (name: string): Effect.Effect<Queue, never, Scope.Scope> =>
  Effect.gen(function* () {
    const clock = yield* Effect.clock;
    const lanes = new FairQueue();
    const waiting = new Map<ObjectKey, { priority: Priority; readonly since: number }>();
    /** With the priority of the next pass, if one was asked for meanwhile. */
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
      if (present) lanes.remove(key, present.priority);
      lanes.add(key, priority);
      waiting.set(key, { priority, since: present?.since ?? clock.unsafeCurrentTimeMillis() });
      if (!present) adds.inc();
      depth.set(waiting.size);
      idle.pop()?.();
    };
    const alarms = yield* makeAlarms(add);

    const start = (key: ObjectKey): Priority => {
      const { priority = Priority.Resync, since = 0 } = waiting.get(key) ?? {};
      waiting.delete(key);
      running.set(key, undefined);
      alarms.clear(key);
      depth.set(waiting.size);
      seconds.observe((clock.unsafeCurrentTimeMillis() - since) / 1000);
      return priority;
    };

    const finish = (key: ObjectKey, priority: Priority, next: PassOutcome): void => {
      if (next._tag === "Done") {
        failures.delete(key);
        if (next.wakeAt !== undefined) alarms.set(key, next.wakeAt, Priority.Creation);
      } else {
        const count = (failures.get(key) ?? 0) + 1;
        failures.set(key, count);
        retries.inc();
        // Keys that keep failing must not stand in the way of edits.
        const demoted = next._tag === "Backoff" && priority === Priority.Edit ? Priority.Creation : priority;
        alarms.set(key, clock.unsafeCurrentTimeMillis() + DELAYS[next._tag](count), demoted);
      }
      const again = running.get(key);
      running.delete(key);
      if (again !== undefined) add(key, again);
    };

    return {
      add,
      run: (concurrency, pass) => {
        const shared = concurrency - Math.floor(concurrency / 8);
        const hasWork = (): boolean => (running.size < shared ? waiting.size > 0 : lanes.has(Priority.Edit));
        const untilWork = Effect.async<void>((resume) => {
          if (hasWork()) resume(Effect.void);
          else idle.push(() => resume(Effect.void));
        });
        const worker = Effect.forever(
          Effect.suspend(() => {
            const key = hasWork() ? lanes.shift() : undefined;
            if (key === undefined) return untilWork;
            const priority = start(key);
            return Effect.map(pass(key, priority), (next) => finish(key, priority, next));
          }),
        );
        const workers = Array.from({ length: concurrency }, () => worker);
        return Effect.zipRight(
          Effect.all(workers, { concurrency: "unbounded", discard: true }),
          Effect.never,
        );
      },
    };
  });
