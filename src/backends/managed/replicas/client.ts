import { Cause, Data, Effect, Option, RcMap } from "effect";
import { kadminError } from "../kadmin/error.ts";
import { Kadmin, type ReadOnlySession } from "../kadmin/kadmin.ts";
import type { LogPosition } from "../kadmin/update-log.ts";
import { type Kdc, targetOf } from "../pods.ts";

export type ReplicaClient = Effect.Effect.Success<typeof makeReplicaClient>;

/** Keeps a session open with each replica that is in use, since a new exec costs far more than a request. */
export const makeReplicaClient = Effect.gen(function* () {
  const sessions = yield* RcMap.make({ lookup: (yield* Kadmin).openReadOnly, idleTimeToLive: "1 minute" });

  const use = <A, E>(replica: Kdc, request: (session: ReadOnlySession) => Effect.Effect<A, E>) =>
    Effect.flatMap(Option.map(Option.fromNullable(targetOf(replica)), Data.struct), (target) =>
      RcMap.get(sessions, target).pipe(
        // A closed RcMap interrupts its caller, which is a pass that must be able to report a failure.
        Effect.catchAllCause((cause) =>
          Cause.isInterruptedOnly(cause)
            ? kadminError("The kadmin session was closed")
            : Effect.failCause(cause),
        ),
        Effect.flatMap(request),
        Effect.scoped,
        Effect.timeout("5 seconds"),
        Effect.tapError(() => RcMap.invalidate(sessions, target)),
      ),
    );

  // Times are compared, since serials start again whenever the update log is reset.
  const lacks = (replica: Kdc, goal: LogPosition) =>
    Effect.match(
      use(replica, (session) => session.position),
      { onSuccess: ({ time }) => time < goal.time, onFailure: () => true },
    );

  return {
    /** The replicas that lack an update up to `goal`, or do not answer. */
    behind: (replicas: ReadonlyArray<Kdc>, goal: LogPosition) =>
      Effect.filter(replicas, (replica) => lacks(replica, goal), { concurrency: "unbounded" }),
    markUnready: (replica: Kdc, goal: LogPosition) =>
      Effect.catchAll(
        use(replica, (session) => session.markUnready(goal)),
        ({ message }) => Effect.logWarning(`Cannot reach ${replica.name}: ${message}`),
      ),
  };
});
