import { Effect, Stream } from "effect";
import type { KubeObject, ObjectKey } from "../kube/object.ts";
import { maxWorkers } from "../telemetry/metrics.ts";
import type { Cache } from "./cache.ts";
import { withDeadline } from "./deadline.ts";
import { type Reconcile, supervise } from "./pass.ts";
import { Priority } from "./priority.ts";
import { makeQueue } from "./queue.ts";
import { periodically } from "./triggers.ts";

export interface ControllerOptions<A extends KubeObject, R, TriggerR> {
  /** The label of its logs and metrics. */
  readonly name: string;
  /** Each of its objects gets a pass at the start, when it changes or is deleted, and at each resync. */
  readonly cache?: Pick<Cache<A>, "changes" | "keys" | "resyncMs">;
  /** Whether a change of one of its objects can wait behind edits, as a creation does. */
  readonly canWait?: (before: A, after: A) => boolean;
  /** Triggers with the priority of an edit, such as the owners of objects that changed. */
  readonly triggers?: ReadonlyArray<Stream.Stream<ObjectKey, never, TriggerR>>;
  /** Low-priority triggers, for events that can queue thousands of keys at once. */
  readonly background?: ReadonlyArray<Stream.Stream<ObjectKey, never, TriggerR>>;
  /** The most keys that one resync queues. Default: all. */
  readonly resyncLimit?: number;
  /** Default: 4. */
  readonly concurrency?: number;
  /** It gets only a key, and must read the current state, in which the object may be deleted. */
  readonly reconcile: Reconcile<R>;
}

/** Fibers run as microtasks, which would keep sockets and timers waiting through a long series of passes. */
export const yieldToEventLoop = Effect.async<void>((resume) => void setImmediate(() => resume(Effect.void)));

const withPriority =
  (priority: Priority) =>
  <R>(keys: Stream.Stream<ObjectKey, never, R>) =>
    Stream.map(keys, (key) => ({ key, priority }));

/** Watches, lists and timers feed one queue of keys, which feeds the passes. Runs until interrupted. */
export const runController = <A extends KubeObject, R = never, TriggerR = never>(
  options: ControllerOptions<A, R, TriggerR>,
): Effect.Effect<never, never, R | TriggerR> =>
  Effect.gen(function* () {
    const { name, cache, triggers = [], background = [], concurrency = 4 } = options;
    const queue = yield* makeQueue(name);
    const pass = supervise(name, yield* withDeadline(options.reconcile));
    maxWorkers.set({ controller: name }, concurrency);

    const changes = Stream.map(cache?.changes ?? Stream.empty, ({ key, before, after }) => ({
      key,
      priority: !before || (after && options.canWait?.(before, after)) ? Priority.Creation : Priority.Edit,
    }));
    const resyncs = cache ? periodically(cache.resyncMs, cache.keys, options.resyncLimit) : Stream.empty;

    const feed = Stream.mergeAll(
      [
        changes,
        ...triggers.map(withPriority(Priority.Edit)),
        ...[resyncs, ...background].map(withPriority(Priority.Resync)),
      ],
      { concurrency: "unbounded" },
    ).pipe(
      Stream.runForEachChunk((requests) =>
        Effect.sync(() => {
          for (const { key, priority } of requests) queue.add(key, priority);
        }),
      ),
    );
    const work = queue.run(concurrency, (key, priority) =>
      Effect.zipRight(yieldToEventLoop, pass(key, priority)),
    );

    return yield* Effect.raceFirst(Effect.zipRight(feed, Effect.never), work);
  }).pipe(Effect.scoped);
