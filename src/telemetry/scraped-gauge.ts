import { Effect, type Scope } from "effect";
import { Counter, Gauge } from "prom-client";
import { registry } from "./metrics.ts";

const whileOpen = (name: string, register: () => unknown): Effect.Effect<void, never, Scope.Scope> =>
  Effect.asVoid(
    Effect.acquireRelease(Effect.sync(register), () => Effect.sync(() => registry.removeSingleMetric(name))),
  );

const refill = <M extends Gauge | Counter>(metric: M, fill: (metric: M) => void): void => {
  metric.reset();
  fill(metric);
};

/**
 * A gauge that has the series that `fill` sets at each scrape, and no others. It exists only while the scope is open,
 * so a standby does not have it.
 */
export const scrapedGauge = (
  name: string,
  help: string,
  labelNames: Array<string>,
  fill: (gauge: Gauge) => void,
): Effect.Effect<void, never, Scope.Scope> =>
  whileOpen(name, () => {
    const collect = (): void => refill(gauge, fill);
    const gauge: Gauge = new Gauge({ name, help, labelNames, registers: [registry], collect });
  });

/** The same for totals that are kept elsewhere. `fill` adds each to a counter that starts from 0. */
export const scrapedCounter = (
  name: string,
  help: string,
  labelNames: Array<string>,
  fill: (counter: Counter) => void,
): Effect.Effect<void, never, Scope.Scope> =>
  whileOpen(name, () => {
    const collect = (): void => refill(counter, fill);
    const counter: Counter = new Counter({ name, help, labelNames, registers: [registry], collect });
  });

/** Lets several metrics share a costly value. A scrape fills all metrics before it awaits anything. */
export const oncePerScrape = <A extends object>(compute: () => A): (() => A) => {
  let value: A | undefined;
  return () => {
    if (!value) queueMicrotask(() => (value = undefined));
    return (value ??= compute());
  };
};
