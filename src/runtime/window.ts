import { Cron } from "croner";
import { Either } from "effect";

/** A span of time that recurs. Times are in milliseconds since 1970. */
export interface Window {
  /** `time` itself if the window is open then, and otherwise its next opening. */
  readonly openFrom: (time: number) => number;
}

/** Times that recur. */
export interface Schedule {
  /** The first that is later than `time`. */
  readonly after: (time: number) => number;
}

export interface ScheduleOptions {
  /** The five fields of cron. */
  readonly schedule: string;
  readonly timeZone?: string;
}

/** The schedule gives the openings. */
export interface WindowOptions extends ScheduleOptions {
  readonly duration: number;
}

const SCHEDULE =
  'schedule must be the five fields of cron (minute, hour, day, month and weekday), such as "0 2 * * SAT"';

/** Left begins with the name of the field that is wrong. */
export const parseSchedule = ({
  schedule,
  timeZone = "UTC",
}: ScheduleOptions): Either.Either<Schedule, string> =>
  Either.gen(function* () {
    const cron = yield* Either.try({
      try: () => new Cron(schedule, { timezone: timeZone, mode: "5-part" }),
      catch: (error) => `${SCHEDULE} (${(error as Error).message.replace(/^CronPattern: |\.$/g, "")})`,
    });
    const first = yield* Either.try({
      try: () => cron.nextRun(new Date(0)),
      catch: () => `timeZone must be a time zone such as Europe/Oslo, and ${timeZone} is none`,
    });
    if (!first) return yield* Either.left("schedule names a day that never comes");
    return { after: (time: number) => cron.nextRun(new Date(time))!.getTime() };
  });

/** Left is as for `parseSchedule`. */
export const parseWindow = (options: WindowOptions): Either.Either<Window, string> =>
  Either.map(parseSchedule(options), (openings) => {
    // A search takes a third of a millisecond, and thousands of principals ask about nearly the same time.
    let last = { after: 0, opening: -Infinity };
    const openFrom = (time: number): number => {
      const after = time - options.duration;
      if (after < last.after || after >= last.opening) last = { after, opening: openings.after(after) };
      return Math.max(time, last.opening);
    };
    return { openFrom };
  });

/** When something that is `due` may begin, in any one of the windows. Without windows, that is when it is due. */
export const beginsAt = (due: number, now: number, windows: ReadonlyArray<Window>): number => {
  if (windows.length === 0) return due;
  const opening = Math.min(...windows.map((window) => window.openFrom(Math.max(due, now))));
  // What is overdue keeps one time while its window is open, so that a status does not change with the clock.
  return opening > now ? opening : due;
};
