import { Chunk, type Duration, Effect, Stream } from "effect";
import type { KubeObject, ObjectKey } from "../kube/object.ts";
import type { Cache } from "./cache.ts";

/** Maps a cache's changes to keys to reconcile. `concerns` gets each object both before and after the change. */
export const keysFrom = <A extends KubeObject>(
  cache: Pick<Cache<A>, "changes">,
  concerns: (object: A) => ReadonlyArray<ObjectKey>,
): Stream.Stream<ObjectKey> =>
  Stream.mapConcat(cache.changes, ({ before, after }) => [
    ...(before ? concerns(before) : []),
    ...(after ? concerns(after) : []),
  ]);

/**
 * All keys at once, and again after each interval. With a `limit`, the later rounds take that many keys
 * each, and roll through all of them.
 */
export const periodically = (
  interval: Duration.DurationInput,
  keys: () => ReadonlyArray<ObjectKey>,
  limit: number = Infinity,
): Stream.Stream<ObjectKey> =>
  Stream.suspend(() => {
    let left: Array<ObjectKey> = [];
    const round = Effect.sync(() => {
      if (left.length === 0) left = [...keys()];
      return Chunk.unsafeFromArray(left.splice(0, limit));
    });
    return Stream.concat(
      Stream.fromIterable(keys()),
      Stream.repeatEffectChunk(Effect.delay(round, interval)),
    );
  });
