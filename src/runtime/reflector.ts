import { Effect, Stream } from "effect";
import type { KubeError } from "../kube/errors.ts";
import type { Kube } from "../kube/kube.ts";
import type { KubeObject } from "../kube/object.ts";
import { makePeriodicList } from "./periodic-list.ts";
import { type ListWatch, scan } from "./scan.ts";
import { FIRST_RETRY_MS, listWatchBackoff, watchFrom } from "./watcher.ts";

/** A watch that is behind a list and delivers no event for this long counts as stalled. */
const CATCH_UP_WAIT = "1 second";
/** A watch that does deliver events gets this many such waits to catch up. */
const MAX_WAITS = 15;
/** Beyond this many stale objects a whole list is cheaper than a get for each. */
const MAX_GETS = 100;

/** Keeps a store equal to the cluster, for ever: it lists, then watches, and checks the watch with periodic lists. */
export const reflect = <A extends KubeObject>(source: ListWatch<A>): Effect.Effect<never, never, Kube> =>
  Effect.gen(function* () {
    let events = 0;
    const periodic = yield* makePeriodicList(source);
    const reportError = (error: KubeError) =>
      Effect.andThen(Effect.logWarning(error.message), () => source.onFailure(error));

    const list = Effect.retry(Effect.tapError(scan(source, false), reportError), listWatchBackoff);

    const watch = (version: string) =>
      Stream.runForEachChunk(watchFrom(source.kind, source.selection, version, periodic.heartbeat), (chunk) =>
        Effect.sync(() => {
          events += chunk.length;
          for (const { type, object } of chunk)
            source.store.applyEvent({ type, object: source.trim(object) });
        }),
      );

    /** If the watch has stalled, this repairs the store and gives the version for a new watch. */
    const resync = Effect.gen(function* () {
      const found = yield* periodic.next;
      for (let waits = 0; waits < MAX_WAITS && found.behind().length > 0; waits++) {
        const before = events;
        yield* Effect.sleep(CATCH_UP_WAIT);
        if (events === before) break;
      }
      const behind = found.behind();
      if (behind.length === 0) return void found.finish();
      yield* Effect.logWarning(`The watch of ${source.kind.plural} missed changes, and is started again`);
      const changed = behind.filter(([, version]) => version !== undefined);
      if (changed.length > MAX_GETS) return (yield* scan(source, false)).finish();
      yield* Effect.forEach(changed, ([key]) => source.refresh(key), { concurrency: 8, discard: true });
      return found.finish();
    }).pipe(Effect.catchAll((error) => Effect.as(reportError(error), undefined)));

    const untilStalled = Effect.repeat(resync, { until: Boolean });

    let version: string | undefined;
    for (;;) {
      version ??= (yield* Effect.orDie(list)).finish();
      // The pause keeps a server that refuses every watch from being listed in a tight loop.
      const untilExpired = Effect.zipRight(
        watch(version),
        Effect.as(Effect.sleep(FIRST_RETRY_MS), undefined),
      );
      version = yield* Effect.raceFirst(untilExpired, untilStalled);
    }
  });
