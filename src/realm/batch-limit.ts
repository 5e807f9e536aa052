export const MAX_BATCH = 200;
// Below this, the fixed cost of a batch outweighs its changes.
const MIN_BATCH = 8;
// An edit waits for the batch that is being written, and twice if it also revokes, so batches are kept this short.
const TARGET_MS = 150;

/** How many changes the next batch may have, after one of `size` that took `elapsedMs`. */
export const nextBatchLimit = (limit: number, size: number, elapsedMs: number): number => {
  // A small batch is mostly fixed cost, so it says little of a full one.
  if (size < MIN_BATCH) return limit;
  const fitting = Math.floor((size * TARGET_MS) / elapsedMs);
  return Math.max(MIN_BATCH, Math.min(MAX_BATCH, elapsedMs > TARGET_MS ? fitting : Math.max(limit, fitting)));
};
