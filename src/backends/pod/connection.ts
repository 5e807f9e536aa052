import { Cause, Deferred, Duration, Effect, ExecutionStrategy, Exit, Fiber, Option, Scope } from "effect";
import type { Exec } from "../../kube/exec.ts";
import { type Operation, timed } from "./metrics.ts";

/** How a backend words the failures of its exec. */
export interface Failures<E> {
  readonly failed: (message: string) => E;
  /** The command in the pod has exited. */
  readonly ended: (exec: Exec) => E;
  readonly late: (operation: Operation, deadline: string) => E;
}

/**
 * Runs calls on one exec, one at a time and each within its deadline. A call that has begun runs to its end
 * even if the caller is interrupted, so no reply is left unread. A call that fails closes the exec.
 */
export const makeConnection = Effect.fnUntraced(function* <E, ConnectError>(
  connect: Effect.Effect<Exec, ConnectError, Scope.Scope>,
  failures: Failures<E>,
) {
  const connection = yield* Scope.fork(yield* Effect.scope, ExecutionStrategy.sequential);
  const exec = yield* Scope.extend(connect, connection);
  const ended = yield* Deferred.make<E>();
  const mutex = yield* Effect.makeSemaphore(1);

  const close = (reason: E) =>
    Effect.zipRight(Deferred.succeed(ended, reason), Scope.close(connection, Exit.void));
  const failWithReason = Effect.flip(Deferred.await(ended));

  yield* exec.exit.pipe(
    Effect.match({
      onFailure: ({ message }) => failures.failed(message),
      onSuccess: () => failures.ended(exec),
    }),
    Effect.flatMap(close),
    Effect.interruptible,
    Effect.forkScoped,
  );
  yield* Effect.addFinalizer(() => close(failures.failed("The kadmin session was closed")));

  const call = <A>(operation: Operation, deadline: Duration.DurationInput, work: Effect.Effect<A, E>) => {
    const late = () => failures.late(operation, Duration.format(deadline));
    const guarded = timed(operation, Effect.timeoutFail(work, { duration: deadline, onTimeout: late })).pipe(
      Effect.tapErrorCause((cause) =>
        close(
          Option.getOrElse(Cause.failureOption(cause), () => failures.failed(`The ${operation} was aborted`)),
        ),
      ),
      // Closing also fails the reads that are waiting, so the first reason is reported in place of theirs.
      Effect.catchAll(() => failWithReason),
    );
    const run = Effect.flatMap(Deferred.isDone(ended), (done) => (done ? failWithReason : guarded));
    return Effect.uninterruptibleMask((restore) =>
      restore(mutex.take(1)).pipe(
        Effect.zipRight(Effect.forkDaemon(Effect.ensuring(Effect.interruptible(run), mutex.release(1)))),
        Effect.flatMap((fiber) => restore(Fiber.join(fiber))),
      ),
    );
  };

  return { exec, call, closed: Deferred.await(ended) };
});
