import { Duration, Effect, Exit, type Fiber, FiberId, type Scope } from "effect";
import { Retry } from "./errors.ts";
import type { Reconcile } from "./pass.ts";
import { makeTimers } from "./timers.ts";

/** No healthy pass comes near this. One that times out keeps its writes, and the next continues from there. */
const DEADLINE_MS = 300_000;

const overdue = (): Retry =>
  new Retry({ reason: "Timeout", message: `The pass did not end within ${Duration.format(DEADLINE_MS)}.` });

/**
 * Interrupts a pass that would block its worker. All passes share one timer, since `Effect.timeout` takes longer than
 * a pass that finds nothing to do.
 */
export const withDeadline = <R>(reconcile: Reconcile<R>): Effect.Effect<Reconcile<R>, never, Scope.Scope> =>
  Effect.gen(function* () {
    const clock = yield* Effect.clock;
    const timers = yield* makeTimers<Fiber.RuntimeFiber<unknown, unknown>>((_, pass) =>
      pass.unsafeInterruptAsFork(FiberId.none),
    );
    return (key, priority) =>
      Effect.flatMap(Effect.fork(Effect.suspend(() => reconcile(key, priority))), (pass) => {
        const deadline = clock.unsafeCurrentTimeMillis() + DEADLINE_MS;
        timers.set(key, deadline, pass);
        return Effect.flatMap(pass.await, (exit) => {
          timers.clear(key);
          const isOverdue = Exit.isInterrupted(exit) && clock.unsafeCurrentTimeMillis() >= deadline;
          return isOverdue ? Exit.fail(overdue()) : exit;
        });
      });
  });
