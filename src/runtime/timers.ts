import { Clock, Effect, type Scope } from "effect";
import type { ObjectKey } from "../kube/object.ts";

/** At most one timer for each key. One fiber serves them all, since a `FiberMap` takes 47 MiB for 10,000 keys. */
export interface Timers<A> {
  readonly set: (key: ObjectKey, at: number, value: A) => void;
  readonly clear: (key: ObjectKey) => void;
}

/** A Node timer cannot wait longer than 24 days, and does not notice when the system clock is set. */
const MAX_SLEEP_MS = 60_000;
/** Each round scans all timers, so this bounds the CPU time that they take. */
const MIN_SLEEP_MS = 10;

export const makeTimers = <A>(
  onDue: (key: ObjectKey, value: A) => void,
): Effect.Effect<Timers<A>, never, Scope.Scope> =>
  Effect.gen(function* () {
    const timers = new Map<ObjectKey, { readonly at: number; readonly value: A }>();
    const rescheduled = yield* Effect.makeLatch();
    let next = Infinity;

    const round = Effect.flatMap(Clock.currentTimeMillis, (now) => {
      rescheduled.unsafeClose();
      next = Infinity;
      for (const [key, { at, value }] of timers) {
        if (at > now) next = Math.min(next, at);
        else if (timers.delete(key)) onDue(key, value);
      }
      // A sleep for a fraction of a millisecond can end just before the timer is due.
      const sleep = Math.min(Math.max(Math.ceil(next - now), MIN_SLEEP_MS), MAX_SLEEP_MS);
      return Effect.raceFirst(rescheduled.await, Effect.sleep(sleep));
    });
    yield* round.pipe(Effect.forever, Effect.interruptible, Effect.forkScoped);

    return {
      set: (key, at, value) => {
        timers.set(key, { at, value });
        if (at < next) rescheduled.unsafeOpen();
      },
      clear: (key) => void timers.delete(key),
    };
  });
