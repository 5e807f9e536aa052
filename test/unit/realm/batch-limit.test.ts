import { expect, test } from "vitest";
import { MAX_BATCH, nextBatchLimit } from "../../../src/realm/batch-limit.ts";

/** The limit after many full batches at a KDC of this speed. */
function settled(from, fixedMs, msPerChange) {
  let limit = from;
  for (let n = 0; n < 20; n++) limit = nextBatchLimit(limit, limit, fixedMs + limit * msPerChange);
  return limit;
}

test.for([8, MAX_BATCH])("from a limit of %i, batches come to take about 150 ms", (from) => {
  for (const msPerChange of [1, 2, 10]) {
    const ms = 20 + settled(from, 20, msPerChange) * msPerChange;
    expect(Math.abs(ms - 150)).toBeLessThanOrEqual(20);
  }
});

test("the limit stays within its bounds, however fast or slow the KDC is", () => {
  expect([settled(8, 0, 0), settled(MAX_BATCH, 5000, 100)]).toEqual([MAX_BATCH, 8]);
});

test("a small batch, or a quick one that was not full, does not lower the limit", () => {
  expect([nextBatchLimit(100, 1, 900), nextBatchLimit(100, 10, 100)]).toEqual([100, 100]);
});
