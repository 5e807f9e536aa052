import { Cause, Deferred, Duration, Effect, ExecutionStrategy, Exit, Fiber, Option, Scope } from "effect";
import type { KubeError } from "../../../kube/errors.ts";
import type { Exec } from "../../../kube/exec.ts";
import { type Call, type KadminError, kadminError } from "./error.ts";
import { type Operation, timed } from "./metrics.ts";
import { sessionEnded } from "./protocol.ts";

/**
 * Runs calls on one exec, one at a time and each within its deadline. A call that has begun runs to its end
 * even if the caller is interrupted, so no reply is left unread. A call that fails closes the exec.
 */
export const makeConnection = Effect.fnUntraced(function* (
  connect: Effect.Effect<Exec, KubeError, Scope.Scope>,
) {
  const connection = yield* Scope.fork(yield* Effect.scope, ExecutionStrategy.sequential);
  const exec = yield* Scope.extend(connect, connection);
  const ended = yield* Deferred.make<KadminError>();
  const mutex = yield* Effect.makeSemaphore(1);

  const close = (reason: KadminError) =>
    Effect.zipRight(Deferred.succeed(ended, reason), Scope.close(connection, Exit.void));
  const failWithReason = Effect.flip(Deferred.await(ended));

  yield* exec.exit.pipe(
    Effect.match({ onFailure: ({ message }) => kadminError(message), onSuccess: () => sessionEnded(exec) }),
    Effect.flatMap(close),
    Effect.interruptible,
    Effect.forkScoped,
  );
  yield* Effect.addFinalizer(() => close(kadminError("The kadmin session was closed")));

  const call = <A>(operation: Operation, deadline: Duration.DurationInput, work: Call<A>) => {
    const late = `The KDC's pod did not finish the ${operation} within ${Duration.format(deadline)}`;
    const guarded = timed(
      operation,
      Effect.timeoutFail(work, { duration: deadline, onTimeout: () => kadminError(late) }),
    ).pipe(
      Effect.tapErrorCause((cause) =>
        close(
          Option.getOrElse(Cause.failureOption(cause), () => kadminError(`The ${operation} was aborted`)),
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
