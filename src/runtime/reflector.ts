import { Clock, Effect, Stream } from "effect";
import type { KubeError } from "../kube/errors.ts";
import type { Kind } from "../kube/kind.ts";
import { Kube, type Selection } from "../kube/kube.ts";
import { keyOf, type KubeObject, type ObjectKey } from "../kube/object.ts";
import type { Read, Store } from "./store.ts";
import { watchBackoff, watchFrom } from "./watcher.ts";

/** One namespace of a cache, or all. */
export interface Source<A extends KubeObject> {
  readonly kind: Kind<A>;
  readonly selection: Selection;
  readonly store: Store<A>;
  readonly resyncMs: number;
  readonly trim: (object: A) => A;
  /** Gets one object into the store. */
  readonly refresh: (key: ObjectKey) => Effect.Effect<unknown, KubeError>;
  readonly onListed: (startedAt: number) => void;
  readonly onFailure: (error: KubeError) => void;
}

/** How long a watch may be behind a list, without an event, before it counts as silent. */
const GRACE = "1 second";
/** A watch that delivers events gets this many such waits to catch up. */
const MAX_GRACES = 15;
/** Beyond this many stale objects a whole list is cheaper than a get for each. */
const MAX_GETS = 100;

/** Lists page by page, and gives the keys where the store differed, with the version that the list saw. */
const scan = <A extends KubeObject>(source: Source<A>, metadataOnly: boolean) =>
  Effect.gen(function* () {
    const { store } = source;
    const startedAt = yield* Clock.currentTimeMillis;
    let read: Read = { mark: store.mark(), version: "" };
    const seen = new Set<ObjectKey>();
    const stale = new Map<ObjectKey, string | undefined>();
    const pages = (yield* Kube).pages(source.kind, { ...source.selection, metadataOnly });
    yield* Stream.runForEach(pages, ({ items, resourceVersion }) =>
      Effect.sync(() => {
        read = { mark: read.mark, version: resourceVersion };
        for (const item of items) {
          const key = keyOf(item.metadata);
          seen.add(key);
          if (!metadataOnly) store.read(key, source.trim(item), read);
          else if (store.differs(key, item.metadata.resourceVersion, read))
            stale.set(key, item.metadata.resourceVersion);
        }
      }),
    );
    // Asked late, since a watch that is behind may still add an object that the list knows to be gone.
    const unseen = () => store.keys().filter((key) => !seen.has(key));

    return {
      behind: () =>
        [...stale, ...unseen().map((key) => [key, undefined] as const)].filter(([key, version]) =>
          store.differs(key, version, read),
        ),
      /** Removes what went, and gives the version from which a watch misses nothing. */
      finish: () => {
        for (const key of unseen()) store.read(key, undefined, read);
        store.listed(read);
        source.onListed(startedAt);
        return read.version;
      },
    };
  });

/** Keeps a store equal to the cluster, for ever: a list, then a watch that a periodic list keeps honest. */
export const reflect = <A extends KubeObject>(source: Source<A>): Effect.Effect<never, never, Kube> =>
  Effect.gen(function* () {
    let events = 0;
    const complain = (error: KubeError) =>
      Effect.andThen(Effect.logWarning(error.message), () => source.onFailure(error));

    const list = (failures: number): Effect.Effect<string, never, Kube> =>
      Effect.matchEffect(scan(source, false), {
        onSuccess: (found) => Effect.succeed(found.finish()),
        onFailure: (error) =>
          Effect.zipRight(complain(error), Effect.delay(list(failures + 1), watchBackoff(failures + 1))),
      });

    const watch = (version: string) =>
      Stream.runForEachChunk(watchFrom(source.kind, source.selection, version), (chunk) =>
        Effect.sync(() => {
          events += chunk.length;
          for (const { type, object } of chunk) source.store.watched({ type, object: source.trim(object) });
        }),
      );

    /** Gives a version to watch from if the watch has gone silent. */
    const audit = Effect.gen(function* () {
      const found = yield* scan(source, true);
      for (
        let waits = 0, seen = -1;
        waits < MAX_GRACES && seen !== events && found.behind().length > 0;
        waits++
      ) {
        seen = events;
        yield* Effect.sleep(GRACE);
      }
      const behind = found.behind();
      if (behind.length === 0) return void found.finish();
      yield* Effect.logWarning(`The watch of ${source.kind.plural} missed changes, and is started again`);
      const changed = behind.filter(([, version]) => version !== undefined);
      if (changed.length > MAX_GETS) return (yield* scan(source, false)).finish();
      yield* Effect.forEach(changed, ([key]) => source.refresh(key), { concurrency: 8, discard: true });
      return found.finish();
    }).pipe(Effect.catchAll((error) => Effect.as(complain(error), undefined)));

    const untilSilent = Effect.repeat(Effect.delay(audit, source.resyncMs), { until: Boolean });

    let version: string | undefined;
    for (;;) {
      version ??= yield* list(0);
      // The pause keeps a server that refuses every watch from being listed in a tight loop.
      const untilExpired = Effect.zipRight(
        watch(version),
        Effect.as(Effect.sleep(watchBackoff(1)), undefined),
      );
      version = yield* Effect.raceFirst(untilExpired, untilSilent);
    }
  });
