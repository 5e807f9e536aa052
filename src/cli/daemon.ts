import { Cause, Effect, Exit, Runtime } from "effect";
import { loggerLayer, type LogLevelName } from "../telemetry/logger.ts";
import { AlreadyReported, EXIT, exitCodeOf, messageOf } from "./errors.ts";
import { limitHeapGrowth } from "./heap.ts";

/** Logs a stack trace only for a bug, since an expected failure explains itself. */
const logFatal = (cause: Cause.Cause<{ readonly message: string }>): Effect.Effect<void> =>
  Effect.logFatal(messageOf(cause), Cause.isFailure(cause) ? Cause.empty : cause);

const prepareProcess = Effect.map(Effect.runtime(), (runtime) => {
  limitHeapGrowth();
  process.on("uncaughtException", (error) => {
    Runtime.runSync(runtime, logFatal(Cause.die(error)));
    process.exit(EXIT.failed);
  });
});

/** For a command that runs in a pod: it logs JSON, also of its failure, and a signal is its normal end. */
export const asDaemon = <R>(
  work: Effect.Effect<void, { readonly message: string }, R>,
  logLevel: LogLevelName,
): Effect.Effect<void, AlreadyReported, R> =>
  prepareProcess.pipe(
    Effect.zipRight(work),
    Effect.catchAllCause((cause) =>
      Effect.zipRight(logFatal(cause), new AlreadyReported({ code: exitCodeOf(Exit.failCause(cause)) })),
    ),
    Effect.onInterrupt(() =>
      Effect.zipRight(
        Effect.logInfo("Stopped"),
        Effect.sync(() => (process.exitCode = 0)),
      ),
    ),
    Effect.provide(loggerLayer(logLevel)),
  );
