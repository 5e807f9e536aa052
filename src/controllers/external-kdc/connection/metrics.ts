import { Effect, Exit } from "effect";
import { Histogram } from "prom-client";
import { registry } from "../../../telemetry/metrics.ts";

const callSeconds = new Histogram({
  name: "krb_operator_external_kdc_duration_seconds",
  help: "How long a call to an external KDC takes, by operation and result. A read or a write is a batch of names.",
  labelNames: ["operation", "result"],
  buckets: [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30],
  registers: [registry],
});

/** The values of a published label. */
const OPERATIONS = ["connect", "read", "write", "login"] as const;
export type Operation = (typeof OPERATIONS)[number];

// A rate shows the first call only if its series existed before.
for (const operation of OPERATIONS)
  for (const result of ["success", "error"]) callSeconds.zero({ operation, result });

export const timed = <A, E, R>(
  operation: Operation,
  effect: Effect.Effect<A, E, R>,
  isSuccess: (value: A) => boolean = () => true,
): Effect.Effect<A, E, R> =>
  Effect.suspend(() => {
    const stop = callSeconds.startTimer({ operation });
    return Effect.onExit(effect, (exit) =>
      Effect.sync(() =>
        stop({ result: Exit.isSuccess(exit) && isSuccess(exit.value) ? "success" : "error" }),
      ),
    );
  });
