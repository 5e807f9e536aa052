import { Clock, Effect, type Scope } from "effect";
import type { ObjectKey } from "../kube/object.ts";

/** At most one alarm for each key, all served by one timer. */
export interface Alarms<A> {
  readonly set: (key: ObjectKey, at: number, value: A) => void;
  readonly clear: (key: ObjectKey) => void;
}

/** A Node timer cannot wait longer than 24 days, and does not follow a clock that is set. */
const MAX_SLEEP_MS = 60_000;
/** Each round looks at all alarms, so rounds are kept apart. */
const MIN_SLEEP_MS = 10;

export const makeAlarms = <A>(
  ring: (key: ObjectKey, value: A) => void,
): Effect.Effect<Alarms<A>, never, Scope.Scope> =>
  Effect.gen(function* () {
    const alarms = new Map<ObjectKey, { readonly at: number; readonly value: A }>();
    const earlier = yield* Effect.makeLatch();
    let next = Infinity;

    const round = Effect.flatMap(Clock.currentTimeMillis, (now) => {
      earlier.unsafeClose();
      next = Infinity;
      for (const [key, { at, value }] of alarms) {
        if (at > now) next = Math.min(next, at);
        else if (alarms.delete(key)) ring(key, value);
      }
      const sleep = Math.min(Math.max(next - now, MIN_SLEEP_MS), MAX_SLEEP_MS);
      return Effect.raceFirst(earlier.await, Effect.sleep(sleep));
    });
    yield* round.pipe(Effect.forever, Effect.interruptible, Effect.forkScoped);

    return {
      set: (key, at, value) => {
        alarms.set(key, { at, value });
        if (at < next) earlier.unsafeOpen();
      },
      clear: (key) => void alarms.delete(key),
    };
  });
