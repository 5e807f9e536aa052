import { Clock, Effect, Stream } from "effect";
import type { KubeError } from "../kube/errors.ts";
import type { Kind } from "../kube/kind.ts";
import { Kube, type Selection } from "../kube/kube.ts";
import { keyOf, type KubeObject, type ObjectKey } from "../kube/object.ts";
import type { Read, Store } from "./store.ts";
import { FIRST_RETRY_MS, listWatchBackoff, watchFrom } from "./watcher.ts";

/** What to list and watch, in one namespace or in all, and the store to keep up to date. */
export interface ListWatch<A extends KubeObject> {
  readonly kind: Kind<A>;
  readonly selection: Selection;
  readonly store: Store<A>;
  readonly resyncMs: number;
  readonly trim: (object: A) => A;
  /** Reads one object from the API server into the store. */
  readonly refresh: (key: ObjectKey) => Effect.Effect<unknown, KubeError>;
  readonly onListed: (startedAt: number) => void;
  readonly onFailure: (error: KubeError) => void;
}

/** A watch that is behind a list and delivers no event for this long counts as stalled. */
const CATCH_UP_WAIT = "1 second";
/** A watch that does deliver events gets this many such waits to catch up. */
const MAX_WAITS = 15;
/** Beyond this many stale objects a whole list is cheaper than a get for each. */
const MAX_GETS = 100;

/** Lists page by page. Full objects go into the store, while metadata is only compared with it. */
const scan = <A extends KubeObject>(source: ListWatch<A>, metadataOnly: boolean) =>
  Effect.gen(function* () {
    const { store } = source;
    const startedAt = yield* Clock.currentTimeMillis;
    let read: Read = { sequence: store.nextSequence(), version: "" };
    const seen = new Set<ObjectKey>();
    const stale = new Map<ObjectKey, string | undefined>();
    const pages = (yield* Kube).pages(source.kind, { ...source.selection, metadataOnly });
    yield* Stream.runForEach(pages, ({ items, resourceVersion }) =>
      Effect.sync(() => {
        read = { ...read, version: resourceVersion };
        for (const item of items) {
          const key = keyOf(item.metadata);
          seen.add(key);
          if (!metadataOnly) store.applyRead(key, source.trim(item), read);
          else if (store.differs(key, item.metadata.resourceVersion, read))
            stale.set(key, item.metadata.resourceVersion);
        }
      }),
    );
    // Computed on demand, since a lagging watch may still add an object that the list shows to be deleted.
    const unseen = () => store.keys().filter((key) => !seen.has(key));

    return {
      /** The keys where the store still differs from the list, each with its listed version. */
      behind: () =>
        [...stale, ...unseen().map((key) => [key, undefined] as const)].filter(([key, version]) =>
          store.differs(key, version, read),
        ),
      /** Removes deleted objects, and gives the version from which a watch misses nothing. */
      finish: () => {
        for (const key of unseen()) store.applyRead(key, undefined, read);
        store.completeList(read);
        source.onListed(startedAt);
        return read.version;
      },
    };
  });

/** Keeps a store equal to the cluster, for ever: it lists, then watches, and checks the watch at each resync. */
export const reflect = <A extends KubeObject>(source: ListWatch<A>): Effect.Effect<never, never, Kube> =>
  Effect.gen(function* () {
    let events = 0;
    const reportError = (error: KubeError) =>
      Effect.andThen(Effect.logWarning(error.message), () => source.onFailure(error));

    const list = Effect.retry(Effect.tapError(scan(source, false), reportError), listWatchBackoff);

    const watch = (version: string) =>
      Stream.runForEachChunk(watchFrom(source.kind, source.selection, version), (chunk) =>
        Effect.sync(() => {
          events += chunk.length;
          for (const { type, object } of chunk)
            source.store.applyEvent({ type, object: source.trim(object) });
        }),
      );

    /** If the watch has stalled, this repairs the store and gives the version for a new watch. */
    const resync = Effect.gen(function* () {
      const found = yield* scan(source, true);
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

    const untilStalled = Effect.repeat(Effect.delay(resync, source.resyncMs), { until: Boolean });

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
