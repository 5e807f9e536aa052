import { isDeepStrictEqual } from "node:util";
import { Effect } from "effect";
import type { Kind } from "../kube/kind.ts";
import type { Call, DeleteOptions, KubeClient } from "../kube/kube.ts";
import { keyOf, type KubeObject, type ObjectKey, type Ref, refOf } from "../kube/object.ts";
import type { Store } from "./store.ts";

/**
 * The writes of `Kube`, through a cache: the next read sees the result, and `changes` emits nothing for it.
 * After a 409 or a 404 the cache already has the present object.
 */
export interface CacheWriter<A> {
  readonly create: (object: A) => Call<A>;
  readonly replace: (object: A) => Call<A>;
  readonly apply: (object: A) => Call<A>;
  readonly patch: (ref: Ref, patch: object) => Call<A>;
  readonly patchStatus: (ref: Ref, patch: object) => Call<A>;
  readonly delete: (ref: Ref, only?: DeleteOptions) => Call<void>;
  /** Asks the API server, so it also finds an object that the cache's selector leaves out. */
  readonly refresh: (key: ObjectKey) => Call<A | undefined>;
}

export interface WriteTarget<A extends KubeObject> {
  readonly kind: Kind<A>;
  readonly get: (key: ObjectKey) => A | undefined;
  readonly storeFor: (namespace: string | undefined) => Store<A> | undefined;
  readonly selects: (object: A) => boolean;
  readonly trim: (object: A) => A;
}

/** The API server removes a deleted object as soon as it has no finalizer and no grace period remaining. */
const isFinalized = ({ metadata }: KubeObject): boolean =>
  Boolean(metadata.deletionTimestamp) && !metadata.finalizers?.length && !metadata.deletionGracePeriodSeconds;

const statusOf = (object: KubeObject): unknown => (object as { status?: unknown }).status;

export const makeCacheWriter = <A extends KubeObject>(
  kube: KubeClient,
  target: WriteTarget<A>,
): CacheWriter<A> => {
  const { kind, get, storeFor, selects, trim } = target;

  const storeRead = (store: Store<A>, key: ObjectKey, object: A | undefined, sequence: number): void => {
    const version = object?.metadata.resourceVersion ?? "";
    store.applyRead(key, object && selects(object) ? object : undefined, { sequence, version });
  };

  const refresh = (key: ObjectKey): Call<A | undefined> =>
    Effect.suspend(() => {
      const ref = refOf(key);
      const store = storeFor(ref.namespace);
      const sequence = store?.nextSequence() ?? 0;
      return Effect.map(kube.get(kind, ref), (found) => {
        const object = found && trim(found);
        if (store) storeRead(store, key, object, sequence);
        return object;
      });
    });

  const writeThrough = <B>(
    ref: Ref,
    call: Call<B>,
    record: (store: Store<A>, answer: B, sequence: number) => void,
  ) => {
    const store = storeFor(ref.namespace);
    if (!store) return call;
    return Effect.acquireUseRelease(
      Effect.sync(() => ({ end: store.beginWrite(keyOf(ref)), sequence: store.nextSequence() })),
      ({ sequence }) => Effect.tap(call, (answer) => record(store, answer, sequence)),
      ({ end }) => Effect.sync(end),
    ).pipe(
      Effect.tapError(({ status }) =>
        status === 409 || status === 404 ? Effect.ignore(refresh(keyOf(ref))) : Effect.void,
      ),
    );
  };

  const storeWrite = (store: Store<A>, object: A): void => {
    if (isFinalized(object))
      store.applyDeletion(keyOf(object.metadata), object.metadata.uid, { notify: true });
    else store.applyWrite(object, selects(object));
  };
  /** An apply that changes nothing returns the latest version, which may be somebody else's. */
  const storeApply = (store: Store<A>, applied: A, sequence: number): void => {
    const key = keyOf(applied.metadata);
    const cached = get(key);
    if (!cached || isDeepStrictEqual(statusOf(cached), statusOf(applied))) storeWrite(store, applied);
    else storeRead(store, key, applied, sequence);
  };
  const write = (ref: Ref, call: Call<A>) => writeThrough(ref, Effect.map(call, trim), storeWrite);

  return {
    refresh,
    create: (object) => write(object.metadata, kube.create(kind, object)),
    replace: (object) => write(object.metadata, kube.replace(kind, object)),
    patch: (ref, patch) => write(ref, kube.patch(kind, ref, patch)),
    patchStatus: (ref, patch) => write(ref, kube.patchStatus(kind, ref, patch)),
    apply: (object) => writeThrough(object.metadata, Effect.map(kube.apply(kind, object), trim), storeApply),
    delete: (ref, only) =>
      Effect.suspend(() => {
        const uid = only?.uid ?? get(keyOf(ref))?.metadata.uid;
        return writeThrough(ref, kube.delete(kind, ref, only), (store, object) => {
          if (object?.metadata.deletionTimestamp && !isFinalized(object)) storeWrite(store, trim(object));
          else store.applyDeletion(keyOf(ref), uid, { notify: false });
        });
      }).pipe(Effect.asVoid),
  };
};
