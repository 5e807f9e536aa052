import { Duration, Effect, Mailbox, type Scope, Stream, Struct } from "effect";
import type { KubeError } from "../kube/errors.ts";
import type { Kind } from "../kube/kind.ts";
import { Kube } from "../kube/kube.ts";
import { keyOf, type KubeObject, type ObjectKey } from "../kube/object.ts";
import { type CacheWriter, makeCacheWriter } from "./cache-writer.ts";
import { IndexedMap, type Indexes } from "./indexed-map.ts";
import { reflect } from "./reflector.ts";
import { labelMatcher } from "./selector.ts";
import { sharingWith } from "./share.ts";
import { type CacheEvent, Store } from "./store.ts";

export interface CacheOptions<A, Index extends string> {
  /** Default: all. */
  readonly namespaces?: ReadonlyArray<string>;
  readonly labelSelector?: string;
  /** Index functions get objects that were never validated, and must not throw on any. */
  readonly indexes?: Indexes<A, Index>;
  /** Drops fields to save memory. It must keep the name, UID, version and labels. A `replace` erases what it drops. */
  readonly slim?: (object: A, cached: A | undefined) => A;
  /** Start even when listing is forbidden, or the API server lacks the kind. */
  readonly optional?: boolean;
  /** With `optional`, for a kind that is unsafe to take for empty: start only after the list was refused a few times. */
  readonly retriesRefusals?: boolean;
  /** How often the watch is checked. Default: 30 s. */
  readonly resyncInterval?: Duration.DurationInput;
}

export interface Cache<A extends KubeObject, Index extends string = never>
  extends CacheWriter<A>, Omit<IndexedMap<A, Index>, "set"> {
  readonly kind: Kind<A>;
  readonly resyncMs: number;
  /** Indexes an object again. Its index functions may give more values than before, but never fewer. */
  readonly reindex: (key: ObjectKey) => void;
  /** The changes that others make, from the moment the stream is run. */
  readonly changes: Stream.Stream<CacheEvent<A>>;
  /** When the last complete list began, for one namespace or for all. Absent if none was made. */
  readonly listedAt: (namespace?: string) => number | undefined;
  /** Has a complete list begin soon after this time. A large cache's lists otherwise take several resyncs. */
  readonly wantListAfter: (time: number, namespace?: string) => void;
  /** Set while listing is forbidden, in one namespace or in any. The cached objects may then be stale. */
  readonly failure: (namespace?: string) => KubeError | undefined;
}

/** The state of one list and watch. A cache has one for each of its namespaces, or one for all. */
interface Partition<A extends KubeObject> {
  readonly namespace: string | undefined;
  readonly store: Store<A>;
  /** Opens when the first list has succeeded, or is known to be forbidden. */
  readonly synced: Effect.Latch;
  listedAt?: number;
  listWantedAt?: number;
  failure?: KubeError;
  refusals: number;
}

/** A list is tried this often, since permissions granted a moment ago may not be in effect yet. */
const REFUSALS_AT_START = 3;

/** A cache whose first list may still be under way. Nothing may be concluded from it before `filled` has succeeded. */
export interface FillingCache<A extends KubeObject, Index extends string> extends Cache<A, Index> {
  /** Fails if listing is forbidden everywhere, unless the cache is `optional`. Other errors are retried for ever. */
  readonly filled: Effect.Effect<void, KubeError>;
}

/** A live copy of one kind. It is returned once it is `filled`, so a controller never sees half a cluster. */
export const makeCache = <A extends KubeObject, Index extends string = never>(
  kind: Kind<A>,
  options: CacheOptions<A, Index> = {},
): Effect.Effect<Cache<A, Index>, KubeError, Kube | Scope.Scope> =>
  Effect.tap(startCache(kind, options), ({ filled }) => filled);

/** As `makeCache`, for a caller that has other work to do during a long first list. */
export const startCache = <A extends KubeObject, Index extends string = never>(
  kind: Kind<A>,
  options: CacheOptions<A, Index> = {},
): Effect.Effect<FillingCache<A, Index>, never, Kube | Scope.Scope> =>
  Effect.gen(function* () {
    const { labelSelector, slim = (object: A) => object } = options;
    const resyncMs = Duration.toMillis(options.resyncInterval ?? "30 seconds");
    const objects = new IndexedMap<A, Index>(options.indexes);
    // A `PubSub` would do the same, but measures a few percent slower for a short pass.
    const listeners = new Set<Mailbox.Mailbox<CacheEvent<A>>>();
    const subscribe = Effect.acquireRelease(
      Effect.tap(Mailbox.make<CacheEvent<A>>(), (mailbox) => void listeners.add(mailbox)),
      (mailbox) => Effect.sync(() => listeners.delete(mailbox)),
    );

    const namespaces = kind.namespaced && options.namespaces ? [...new Set(options.namespaces)] : [undefined];
    const parts = namespaces.map((namespace): Partition<A> => ({
      namespace,
      store: new Store(objects, (change) => listeners.forEach((mailbox) => mailbox.unsafeOffer(change))),
      synced: Effect.unsafeMakeLatch(),
      refusals: 0,
    }));
    const partOf = (namespace?: string) => parts.find((part) => (part.namespace ?? namespace) === namespace);
    const partsOf = (namespace?: string) => (namespace === undefined ? parts : [partOf(namespace)]);

    const matches = labelMatcher(labelSelector);
    let last: A | undefined;
    const trim = (object: A): A => {
      const { managedFields: _, ...metadata } = object.metadata;
      last = sharingWith(last, { ...object, metadata });
      return slim(last, objects.get(keyOf(metadata)));
    };
    const writer = makeCacheWriter(yield* Kube, {
      kind,
      trim,
      get: objects.get,
      storeFor: (namespace) => partOf(namespace)?.store,
      selects: (object) => matches(object.metadata.labels),
    });

    for (const part of parts) {
      const onListed = (startedAt: number): void => {
        Object.assign(part, { listedAt: startedAt, failure: undefined });
        if (startedAt >= (part.listWantedAt ?? Infinity)) part.listWantedAt = undefined;
        part.synced.unsafeOpen();
      };
      const onFailure = (error: KubeError): void => {
        if (error.status !== 403 && !(options.optional && error.status === 404)) return;
        part.failure = error;
        const retries = !options.optional || options.retriesRefusals;
        if (!retries || ++part.refusals >= REFUSALS_AT_START) part.synced.unsafeOpen();
      };
      const selection = { namespace: part.namespace, labelSelector };
      const source = { kind, selection, store: part.store, resyncMs, trim, refresh: writer.refresh };
      yield* reflect({ ...source, listWantedAt: () => part.listWantedAt, onListed, onFailure }).pipe(
        Effect.tapDefect((cause) =>
          Effect.logError(`The cache of ${kind.plural} restarts after a defect`, cause),
        ),
        Effect.catchAllDefect(() => Effect.sleep(resyncMs)),
        Effect.forever,
        Effect.interruptible,
        Effect.forkScoped,
      );
    }
    const firstLists = yield* Effect.gen(function* () {
      yield* Effect.forEach(parts, (part) => part.synced.await);
      if (!options.optional && parts[0]?.failure && parts.every((part) => part.failure))
        yield* parts[0].failure;
    }).pipe(Effect.interruptible, Effect.forkScoped);

    return {
      ...writer,
      filled: Effect.flatten(firstLists.await),
      kind,
      resyncMs,
      ...Struct.pick(objects, "get", "keys", "values", "byIndex", "keysByIndex"),
      reindex: (key) => objects.set(key, objects.get(key)),
      changes: Stream.unwrapScoped(Effect.map(subscribe, Mailbox.toStream)),
      listedAt: (namespace) => {
        const times = partsOf(namespace).map((part) => part?.listedAt);
        return times.every((time) => time !== undefined) ? Math.min(...times) : undefined;
      },
      wantListAfter: (time, namespace) => {
        for (const part of partsOf(namespace))
          if (part) part.listWantedAt = Math.min(part.listWantedAt ?? Infinity, time);
      },
      failure: (namespace) => partsOf(namespace).find((part) => part?.failure)?.failure,
    };
  });
