import type { Sample } from "./sample.ts";

/** How far a replica is behind. All times are by the primary's clock, so the nodes' clocks need not agree. */
export interface Lag {
  /** The times of the updates that the primary was seen to have and the replica still lacks, the oldest first. */
  readonly missing: ReadonlyArray<number>;
  /** The age of the oldest of them, or 0. Undefined while either KDC's position is not known. */
  readonly seconds: number | undefined;
}

export const UNKNOWN_LAG: Lag = { missing: [], seconds: undefined };

const MAX_MISSING = 720;

/** `primary` must be the earlier sample, or an update made between the two would count as missing. */
export const nextLag = (before: Lag, primary: Sample | undefined, replica: Sample): Lag => {
  const [goal, reached] = [primary?.updatedAt, replica.updatedAt];
  if (!primary || goal === undefined || reached === undefined) return { ...before, seconds: undefined };
  // A primary that went back in time no longer has the later updates.
  const missing = [...new Set([...before.missing, goal])]
    .filter((time) => reached < time && time <= goal)
    .slice(0, MAX_MISSING);
  const [oldest = primary.takenAt] = missing;
  return { missing, seconds: Math.max(0, primary.takenAt - oldest) / 1e6 };
};
