import { Effect } from "effect";

/**
 * `Effect.forEach` with so many items at once. It starts no fiber for a single item, which is what most passes have,
 * and for which a fiber would cost more than the work.
 */
export const forEachAtOnce = <A, E, R>(
  items: ReadonlyArray<A>,
  concurrency: number,
  work: (item: A) => Effect.Effect<unknown, E, R>,
): Effect.Effect<void, E, R> => {
  if (items.length === 0) return Effect.void;
  if (items.length === 1) return Effect.asVoid(work(items[0]!));
  return Effect.forEach(items, (item) => work(item), { concurrency, discard: true });
};
