import { isDeepStrictEqual } from "node:util";
import { Effect } from "effect";
import type { KubeError } from "../kube/errors.ts";
import type { Kind } from "../kube/kind.ts";
import type { DeleteOptions, KubeClient } from "../kube/kube.ts";
import { keyOf, type KubeObject, type ObjectKey, type Ref, refOf } from "../kube/object.ts";
import type { Store } from "./store.ts";

type Call<A> = Effect.Effect<A, KubeError>;

/**
 * The writes of `Kube`, through a cache: the next read sees the result, and no change is announced for it.
 * After a 409 or a 404 the cache already holds the present object.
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

/** Nothing holds it any longer, so the server has dropped it. */
const isFinalized = ({ metadata }: KubeObject): boolean =>
  Boolean(metadata.deletionTimestamp) && !metadata.finalizers?.length && !metadata.deletionGracePeriodSeconds;

const statusOf = (object: KubeObject): unknown => (object as { status?: unknown }).status;

export const makeCacheWriter = <A extends KubeObject>(
  kube: KubeClient,
  target: WriteTarget<A>,
): CacheWriter<A> => {
  const { kind, get, storeFor, selects, trim } = target;

  const take = (store: Store<A>, key: ObjectKey, object: A | undefined, mark: number): void => {
    const version = object?.metadata.resourceVersion ?? "";
    store.read(key, object && selects(object) ? object : undefined, { mark, version });
  };

  const refresh = (key: ObjectKey): Call<A | undefined> =>
    Effect.suspend(() => {
      const ref = refOf(key);
      const store = storeFor(ref.namespace);
      const mark = store?.mark() ?? 0;
      return Effect.map(kube.get(kind, ref), (found) => {
        const object = found && trim(found);
        if (store) take(store, key, object, mark);
        return object;
      });
    });

  const through = <B>(
    ref: Ref,
    call: Call<B>,
    record: (store: Store<A>, answer: B, mark: number) => void,
  ) => {
    const store = storeFor(ref.namespace);
    if (!store) return call;
    return Effect.acquireUseRelease(
      Effect.sync(() => ({ end: store.beginWrite(keyOf(ref)), mark: store.mark() })),
      ({ mark }) => Effect.tap(call, (answer) => record(store, answer, mark)),
      ({ end }) => Effect.sync(end),
    ).pipe(
      Effect.tapError(({ status }) =>
        status === 409 || status === 404 ? Effect.ignore(refresh(keyOf(ref))) : Effect.void,
      ),
    );
  };

  const keep = (store: Store<A>, object: A): void => {
    if (isFinalized(object)) store.ended(keyOf(object.metadata), object.metadata.uid, { announce: true });
    else store.wrote(object, selects(object));
  };
  const write = (ref: Ref, call: Call<A>) => through(ref, Effect.map(call, trim), keep);

  return {
    refresh,
    create: (object) => write(object.metadata, kube.create(kind, object)),
    replace: (object) => write(object.metadata, kube.replace(kind, object)),
    patch: (ref, patch) => write(ref, kube.patch(kind, ref, patch)),
    patchStatus: (ref, patch) => write(ref, kube.patchStatus(kind, ref, patch)),
    apply: (object) =>
      through(object.metadata, Effect.map(kube.apply(kind, object), trim), (store, applied, mark) => {
        // An apply that changes nothing answers with the latest version, which may be somebody else's.
        const key = keyOf(applied.metadata);
        const cached = get(key);
        if (!cached || isDeepStrictEqual(statusOf(cached), statusOf(applied))) keep(store, applied);
        else take(store, key, applied, mark);
      }),
    delete: (ref, only) =>
      Effect.suspend(() => {
        const uid = only?.uid ?? get(keyOf(ref))?.metadata.uid;
        return Effect.asVoid(
          through(ref, kube.delete(kind, ref, only), (store, left) => {
            if (left?.metadata.deletionTimestamp && !isFinalized(left)) keep(store, trim(left));
            else store.ended(keyOf(ref), uid, { announce: false });
          }),
        );
      }),
  };
};
