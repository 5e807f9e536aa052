import { it } from "@effect/vitest";
import { Clock, Effect, Fiber, TestClock } from "effect";
import { expect } from "vitest";
import { makeThrottle } from "../../../src/backends/external/throttle.ts";

const timesOf = (batches: number[], perSecond: number) =>
  Effect.gen(function* () {
    const throttle = makeThrottle(() => perSecond);
    const start = yield* Clock.currentTimeMillis;
    const sent = yield* Effect.fork(
      Effect.forEach(batches, (size) => Effect.zipRight(throttle(size), Clock.currentTimeMillis)),
    );
    yield* TestClock.adjust("1 minute");
    return (yield* Fiber.join(sent)).map((time) => time - start);
  });

it.effect("a second's worth of requests goes at once, and the rest at the rate", () =>
  Effect.map(timesOf([1, 1, 1, 1], 2), (times) => expect(times).toEqual([0, 0, 500, 1000])),
);

it.effect("a batch above the rate waits for its share", () =>
  Effect.map(timesOf([50, 10], 10), (times) => expect(times).toEqual([4000, 5000])),
);
