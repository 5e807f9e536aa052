import { Chunk, Clock, Effect, Option, Schedule, Stream } from "effect";
import type { KubeError } from "../kube/errors.ts";
import type { Kind } from "../kube/kind.ts";
import { Kube, type Selection } from "../kube/kube.ts";
import type { KubeObject } from "../kube/object.ts";
import type { WatchEvent } from "../kube/watch.ts";

export const FIRST_RETRY_MS = 800;

/** The delays between failed lists or watches. It never ends. */
export const listWatchBackoff = Schedule.exponential(FIRST_RETRY_MS).pipe(
  Schedule.union(Schedule.spaced("30 seconds")),
  Schedule.jitteredWith({ min: 0.8, max: 1 }),
);

/** A watch that ends sooner than this, with no event, counts as a failure. */
const HEALTHY_MS = 1000;

/** The version is too old, or (after a restore of etcd) too new. */
const cannotResume = (error: KubeError): boolean =>
  error.status === 410 || error.message.includes("Too large resource version");

/** For a caller that must know soon whether a watch without events still works. */
export interface Heartbeat {
  /** How long the next watch request may last. */
  readonly maxSeconds: () => number | undefined;
  /** Called for events, and also for bookmarks. */
  readonly heard: () => void;
  /** Called when the server has ended a request in good order. */
  readonly ended: () => void;
}

/**
 * Every event after `from`, without bookmarks. It resumes at once after a clean close and with backoff
 * after an error. It ends only when the server can no longer resume, and the caller must list again.
 */
export const watchFrom = <A extends KubeObject>(
  kind: Kind<A>,
  selection: Selection,
  from: string,
  heartbeat?: Heartbeat,
): Stream.Stream<WatchEvent<A>, never, Kube> =>
  Effect.gen(function* () {
    const kube = yield* Kube;
    const backoff = yield* Schedule.driver(listWatchBackoff);
    let resourceVersion = from;
    let last: { readonly startedAt: number; hadEvents?: boolean; error?: KubeError } | undefined;

    const beforeWatch = Effect.gen(function* () {
      if (last) {
        const { startedAt, hadEvents, error } = last;
        if (error && cannotResume(error)) return yield* Effect.fail(Option.none());
        const healthy = hadEvents || (!error && (yield* Clock.currentTimeMillis) - startedAt >= HEALTHY_MS);
        if (healthy) yield* backoff.reset;
        if (healthy && !error) heartbeat?.ended();
        if (error || !healthy) yield* backoff.next(undefined);
      }
      return (last = { startedAt: yield* Clock.currentTimeMillis });
    });

    const watch = (attempt: NonNullable<typeof last>) =>
      kube.watch(kind, { ...selection, resourceVersion, maxSeconds: heartbeat?.maxSeconds() }).pipe(
        Stream.mapChunks((events) => {
          for (const { object } of events)
            resourceVersion = object.metadata.resourceVersion ?? resourceVersion;
          attempt.hadEvents ||= events.length > 0;
          if (events.length > 0) heartbeat?.heard();
          return Chunk.filter(events, ({ type }) => type !== "BOOKMARK");
        }),
        Stream.catchAll((error) => {
          attempt.error = error;
          return Stream.drain((cannotResume(error) ? Effect.logDebug : Effect.logWarning)(error.message));
        }),
      );
    return Stream.flatMap(Stream.repeatEffectOption(beforeWatch), watch);
  }).pipe(Stream.unwrap);
