import { Clock, Effect, Stream } from "effect";
import type { KubeError } from "../kube/errors.ts";
import type { Kind } from "../kube/kind.ts";
import { Kube, type Selection } from "../kube/kube.ts";
import { keyOf, type KubeObject, type ObjectKey } from "../kube/object.ts";
import type { Read, Store } from "./store.ts";

/** What to list and watch, in one namespace or in all, and the store to keep up to date. */
export interface ListWatch<A extends KubeObject> {
  readonly kind: Kind<A>;
  readonly selection: Selection;
  readonly store: Store<A>;
  readonly resyncMs: number;
  readonly trim: (object: A) => A;
  /** Reads one object from the API server into the store. */
  readonly refresh: (key: ObjectKey) => Effect.Effect<unknown, KubeError>;
  /** The time after which someone needs a complete list to begin, if anyone does. */
  readonly listWantedAt: () => number | undefined;
  readonly onListed: (startedAt: number) => void;
  readonly onFailure: (error: KubeError) => void;
}

/** A list that has been read to its end. */
export interface Scan {
  /** The keys where the store still differs from the list, each with its listed version. */
  readonly behind: () => ReadonlyArray<readonly [ObjectKey, string | undefined]>;
  /** Removes deleted objects, and gives the version from which a watch misses nothing. */
  readonly finish: () => string;
}

/**
 * Lists page by page. Full objects go into the store, while metadata is only compared with it. `betweenPages` can
 * ask whether the store still differs from a page so far.
 */
export const scan = <A extends KubeObject, E = never>(
  source: ListWatch<A>,
  metadataOnly: boolean,
  betweenPages?: (isBehind: () => boolean) => Effect.Effect<void, E>,
): Effect.Effect<Scan, KubeError | E, Kube> =>
  Effect.gen(function* () {
    const { store } = source;
    const startedAt = yield* Clock.currentTimeMillis;
    let read: Read = { sequence: store.nextSequence(), version: "" };
    const seen = new Set<ObjectKey>();
    const stale = new Map<ObjectKey, string | undefined>();
    const differs = ([key, version]: readonly [ObjectKey, string | undefined]) =>
      store.differs(key, version, read);

    const pages = (yield* Kube).pages(source.kind, { ...source.selection, metadataOnly });
    yield* Stream.runForEach(pages, ({ items, resourceVersion, hasMore }) => {
      read = { ...read, version: resourceVersion };
      for (const item of items) {
        const key = keyOf(item.metadata);
        seen.add(key);
        if (!metadataOnly) store.applyRead(key, source.trim(item), read);
        else if (store.differs(key, item.metadata.resourceVersion, read))
          stale.set(key, item.metadata.resourceVersion);
      }
      return hasMore && betweenPages ? betweenPages(() => [...stale].some(differs)) : Effect.void;
    });
    // Computed on demand, since a lagging watch may still add an object that the list shows to be deleted.
    const unseen = () => store.keysExcept(seen);

    return {
      behind: () => [...stale, ...unseen().map((key) => [key, undefined] as const)].filter(differs),
      finish: () => {
        for (const key of unseen()) store.applyRead(key, undefined, read);
        store.completeList(read);
        source.onListed(startedAt);
        return read.version;
      },
    };
  });
