import { Effect, Exit } from "effect";
import { Histogram } from "prom-client";
import { registry } from "../../telemetry/metrics.ts";

const callSeconds = new Histogram({
  name: "krb_operator_kadmin_duration_seconds",
  help: "How long a call to a KDC's pod takes, by operation and result.",
  labelNames: ["operation", "result"],
  buckets: [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30],
  registers: [registry],
});

/** The values of a published label. `seed` is filling an empty volume, and `examine` is checking a database. */
export type Operation =
  "open" | "volume" | "position" | "dump" | "inventory" | "batch" | "seed" | "replace" | "examine";

export const timed = <A, E>(operation: Operation, effect: Effect.Effect<A, E>): Effect.Effect<A, E> =>
  Effect.suspend(() => {
    const stop = callSeconds.startTimer({ operation });
    return Effect.onExit(effect, (exit) =>
      Effect.sync(() => stop({ result: Exit.isSuccess(exit) ? "success" : "error" })),
    );
  });
