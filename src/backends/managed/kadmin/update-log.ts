import { Effect } from "effect";
import { type Call, kadminError } from "./error.ts";

/** An entry of the update log. A replica that has caught up shows the primary's serial and time. */
export interface LogPosition {
  /** Starts again at 1 when the log is reset: after a whole load, or a change of any policy. */
  readonly serial: number;
  /** Microseconds since 1970, by the primary's clock. */
  readonly time: number;
}

/** The entries in the update log, from `oldest` to the newest, which is this position. */
export interface LogRange extends LogPosition {
  readonly oldest: LogPosition;
}

const MAGIC = 0x6662323;
const invalidHeader = () => kadminError("The update log has no valid header");

/** Reads MIT's kdb_hlog_t, printed as 32-bit words. */
export const parseLogHeader = (text: Buffer | string): Call<LogRange> => {
  const words = text.toString().trim().split(/\s+/).map(Number);
  if (words.length !== 9 || words[0] !== MAGIC) return invalidHeader();
  const time = (at: number): number => words[at]! * 1e6 + words[at + 1]!;
  return Effect.succeed({ serial: words[8]!, time: time(5), oldest: { serial: words[7]!, time: time(3) } });
};

/** Whether exactly `writes` entries were added between the two, with no reset. */
export const advancedBy = (before: LogRange, after: LogRange, writes: number): boolean =>
  after.serial === before.serial + writes &&
  (writes > 0 || after.time === before.time) &&
  (after.oldest.serial > before.oldest.serial || after.oldest.time === before.oldest.time);

/** The arguments with which `put_if_log_at` in templates/session-writers.sh makes that same check. */
export const expectedLog = ({ serial, time, oldest }: LogRange, writes: number): ReadonlyArray<number> => [
  serial + writes,
  writes > 0 ? 0 : time,
  oldest.serial,
  oldest.time,
];

/** Orders the databases of one realm without a clock: by epoch, and then by serial. */
export interface Freshness {
  /** Counts the resets of the primary's update log. It is -1 for a replica that has yet to learn it. */
  readonly epoch: number;
  readonly serial: number;
}

/** Positive when `a` is fresher. */
export const compareFreshness = (a: Freshness, b: Freshness): number =>
  a.epoch - b.epoch || a.serial - b.serial;

export const parseFreshness = (text: string): Call<Freshness> => {
  const [, epoch, serial] = /^(-?\d+) (\d+)\n$/.exec(text) ?? [];
  return serial === undefined
    ? invalidHeader()
    : Effect.succeed({ epoch: Number(epoch), serial: Number(serial) });
};
