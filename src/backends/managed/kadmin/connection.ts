import { Cause, Deferred, Duration, Effect, ExecutionStrategy, Exit, Fiber, Option, Scope } from "effect";
import type { KubeError } from "../../../kube/errors.ts";
import type { Exec } from "../../../kube/exec.ts";
import { KadminError } from "./error.ts";
import { type Operation, timed } from "./metrics.ts";

/** The rules that every call on one exec follows. */
export interface Connection {
  readonly exec: Exec;
  /**
   * Runs after all earlier calls, and within the deadline. Once it has begun it runs to its end even if
   * the caller is interrupted, so no reply is left unread. A failure closes the exec.
   */
  readonly call: <A>(
    operation: Operation,
    deadline: Duration.DurationInput,
    work: Effect.Effect<A, KadminError>,
  ) => Effect.Effect<A, KadminError>;
  readonly close: (reason: KadminError) => Effect.Effect<void>;
  /** Completes, with the reason, when the exec has ended. */
  readonly closed: Effect.Effect<KadminError>;
}

export const makeConnection = (
  connect: Effect.Effect<Exec, KubeError, Scope.Scope>,
): Effect.Effect<Connection, KubeError, Scope.Scope> =>
  Effect.gen(function* () {
    const connection = yield* Scope.fork(yield* Effect.scope, ExecutionStrategy.sequential);
    const exec = yield* Scope.extend(connect, connection);
    const ended = yield* Deferred.make<KadminError>();
    const turn = yield* Effect.makeSemaphore(1);

    const close = (reason: KadminError): Effect.Effect<void> =>
      Effect.zipRight(Deferred.succeed(ended, reason), Scope.close(connection, Exit.void));
    const closeWith = (message: string): Effect.Effect<void> => close(new KadminError({ message }));
    const refusal = Effect.flip(Deferred.await(ended));

    yield* exec.exit.pipe(
      Effect.match({
        onFailure: (error) => error.message,
        onSuccess: () => {
          const cause = exec.stderr().trim() || "another session took over, or the container stopped";
          return `The kadmin session ended: ${cause}`;
        },
      }),
      Effect.flatMap(closeWith),
      Effect.interruptible,
      Effect.forkScoped,
    );
    yield* Effect.addFinalizer(() => closeWith("The kadmin session was closed"));

    const call: Connection["call"] = (operation, deadline, work) => {
      const late = `The KDC's pod did not finish the ${operation} within ${Duration.format(deadline)}`;
      const guarded = timed(
        operation,
        Effect.timeoutFail(work, { duration: deadline, onTimeout: () => new KadminError({ message: late }) }),
      ).pipe(
        Effect.tapErrorCause((cause) =>
          Option.match(Cause.failureOption(cause), {
            onSome: close,
            onNone: () => closeWith(`The ${operation} was aborted`),
          }),
        ),
        // The first reason is the true one: closing makes the reads that are waiting fail too.
        Effect.catchAll(() => refusal),
      );
      const run = Effect.flatMap(Deferred.isDone(ended), (done) => (done ? refusal : guarded));
      return Effect.uninterruptibleMask((restore) =>
        restore(turn.take(1)).pipe(
          Effect.zipRight(Effect.forkDaemon(Effect.ensuring(Effect.interruptible(run), turn.release(1)))),
          Effect.flatMap((fiber) => restore(Fiber.join(fiber))),
        ),
      );
    };

    return { exec, call, close, closed: Deferred.await(ended) };
  });
