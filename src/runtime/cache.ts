import { Duration, Effect, Mailbox, type Scope, Stream } from "effect";
import type { KubeError } from "../kube/errors.ts";
import type { Kind } from "../kube/kind.ts";
import { Kube } from "../kube/kube.ts";
import { keyOf, type KubeObject, type ObjectKey } from "../kube/object.ts";
import { type CacheWriter, makeCacheWriter } from "./cache-writer.ts";
import { IndexedMap, type Indexes } from "./indexed-map.ts";
import { reflect } from "./reflector.ts";
import { labelMatcher } from "./selector.ts";
import { type CacheEvent, Store } from "./store.ts";

export interface CacheOptions<A, Index extends string> {
  /** Default: all. */
  readonly namespaces?: ReadonlyArray<string>;
  readonly labelSelector?: string;
  /** They see objects as stored, so they must not throw on any. */
  readonly indexes?: Indexes<A, Index>;
  /** Keeps only what is read. It must keep the name, UID, version and labels. A `replace` would lose what it drops. */
  readonly slim?: (object: A, cached: A | undefined) => A;
  /** Start even when listing is forbidden. */
  readonly optional?: boolean;
  /** The time between lists. Default: 30 s. */
  readonly resyncInterval?: Duration.DurationInput;
}

export interface Cache<A extends KubeObject, Index extends string = never> extends CacheWriter<A> {
  readonly kind: Kind<A>;
  readonly resyncMs: number;
  readonly get: (key: ObjectKey) => A | undefined;
  readonly keys: () => ReadonlyArray<ObjectKey>;
  readonly values: () => ReadonlyArray<A>;
  readonly byIndex: (index: Index, value: string) => ReadonlyArray<A>;
  readonly keysByIndex: (index: Index, value: string) => ReadonlyArray<ObjectKey>;
  /** For an index that can now tell more of an object than when that arrived. It must never tell less. */
  readonly reindex: (key: ObjectKey) => void;
  /** Others' changes, from the moment the stream is run. */
  readonly changes: Stream.Stream<CacheEvent<A>>;
  /** When the last complete list began, for one namespace or for all. Absent if none was made. */
  readonly listedAt: (namespace?: string) => number | undefined;
  /** Set while listing is forbidden, in one namespace or in any. What the cache holds of it may be wrong. */
  readonly failure: (namespace?: string) => KubeError | undefined;
}

interface Part<A extends KubeObject> {
  readonly namespace: string | undefined;
  readonly store: Store<A>;
  readonly settled: Effect.Latch;
  listedAt?: number;
  failure?: KubeError;
  refusals: number;
}

/** Rights that were granted a moment ago may not have reached the API server yet. */
const REFUSALS_AT_START = 3;

const withoutManagedFields = <A extends KubeObject>(object: A): A => {
  const { managedFields: _, ...metadata } = object.metadata as A["metadata"] & { managedFields?: unknown };
  return { ...object, metadata };
};

/**
 * A live copy of one kind. It is returned once it is filled, so a controller never sees half a cluster.
 * It fails if listing is forbidden everywhere, unless it is `optional`. Other errors are retried for ever.
 */
export const makeCache = <A extends KubeObject, Index extends string = never>(
  kind: Kind<A>,
  options: CacheOptions<A, Index> = {},
): Effect.Effect<Cache<A, Index>, KubeError, Kube | Scope.Scope> =>
  Effect.gen(function* () {
    const { labelSelector, slim = (object: A) => object } = options;
    const resyncMs = Duration.toMillis(options.resyncInterval ?? "30 seconds");
    const objects = new IndexedMap<A, Index>(options.indexes);
    const listeners = new Set<Mailbox.Mailbox<CacheEvent<A>>>();
    const announce = (change: CacheEvent<A>): void =>
      listeners.forEach((mailbox) => mailbox.unsafeOffer(change));

    const namespaces = kind.namespaced && options.namespaces ? [...new Set(options.namespaces)] : [undefined];
    const parts = namespaces.map((namespace): Part<A> => ({
      namespace,
      store: new Store(objects, announce),
      settled: Effect.unsafeMakeLatch(),
      refusals: 0,
    }));
    const partOf = (namespace?: string) => parts.find((part) => (part.namespace ?? namespace) === namespace);
    const partsOf = (namespace?: string) => (namespace === undefined ? parts : [partOf(namespace)]);

    const matches = labelMatcher(labelSelector);
    const trim = (object: A): A => slim(withoutManagedFields(object), objects.get(keyOf(object.metadata)));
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
        part.settled.unsafeOpen();
      };
      const onFailure = (error: KubeError): void => {
        if (error.status !== 403) return;
        part.failure = error;
        if (options.optional || ++part.refusals >= REFUSALS_AT_START) part.settled.unsafeOpen();
      };
      const selection = { namespace: part.namespace, labelSelector };
      const source = { kind, selection, store: part.store, resyncMs, trim, refresh: writer.refresh };
      yield* reflect({ ...source, onListed, onFailure }).pipe(
        Effect.catchAllDefect((defect) =>
          Effect.delay(
            Effect.logError(`The cache of ${kind.plural} starts again after a defect`, defect),
            resyncMs,
          ),
        ),
        Effect.forever,
        Effect.interruptible,
        Effect.forkScoped,
      );
    }
    yield* Effect.forEach(parts, (part) => part.settled.await);
    if (!options.optional && parts[0]?.failure && parts.every((part) => part.failure))
      yield* parts[0].failure;

    const subscribe = Effect.acquireRelease(
      Effect.tap(Mailbox.make<CacheEvent<A>>(), (mailbox) => void listeners.add(mailbox)),
      (mailbox) => Effect.sync(() => listeners.delete(mailbox)),
    );
    return {
      ...writer,
      kind,
      resyncMs,
      get: objects.get,
      keys: objects.keys,
      values: objects.values,
      byIndex: objects.byIndex,
      keysByIndex: objects.keysByIndex,
      reindex: (key) => objects.set(key, objects.get(key)),
      changes: Stream.unwrapScoped(Effect.map(subscribe, Mailbox.toStream)),
      listedAt: (namespace) => {
        const times = partsOf(namespace).map((part) => part?.listedAt);
        return times.every((time) => time !== undefined) ? Math.min(...times) : undefined;
      },
      failure: (namespace) => partsOf(namespace).find((part) => part?.failure)?.failure,
    };
  });
