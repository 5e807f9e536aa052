import { getHeapStatistics, setFlagsFromString } from "node:v8";

const MIN_PERCENT = 15;
const MAX_PERCENT = 100;
const MIN_GROWTH_BYTES = 20 * 1024 * 1024;

/** How far a heap of this size may grow before its next full collection. A small one would be collected too often. */
const growingPercent = (usedBytes: number): number =>
  Math.round(Math.max(MIN_PERCENT, Math.min(MAX_PERCENT, (100 * MIN_GROWTH_BYTES) / usedBytes)));

/** By default V8 lets the heap grow to four times the live data, which a pod's memory limit may not allow. */
export const limitHeapGrowth = (): void => {
  const update = (): void =>
    setFlagsFromString(`--heap-growing-percent=${growingPercent(getHeapStatistics().used_heap_size)}`);
  // Many passes are under way at once, so V8 would take their objects for long-lived and put them in the old space.
  setFlagsFromString("--no-allocation-site-pretenuring");
  // Node 24 collects no young objects while it marks the old ones, which under load adds 30 MiB to the peak.
  setFlagsFromString("--no-separate-gc-phases");
  update();
  setInterval(update, 1000).unref();
};
