import { setImmediate as nextTurn } from "node:timers/promises";
import { Duration, Layer, Logger, ManagedRuntime, Scheduler, TestClock, TestContext } from "effect";
import { onTestFinished } from "vitest";

export const START = Date.parse("2030-01-01T00:00:00Z");
const IDLE_TURNS = 3;
const STEPS = 20;

/** Runs a layer on a `TestClock` until the test ends. No wait here depends on how fast the machine is. */
export async function startRuntime<R, E>(layer: Layer.Layer<R, E>, start = START) {
  const logs: string[] = [];
  let tasks = 0;
  const scheduler = Scheduler.makeBatched((run) => void setImmediate(() => (tasks++, run())));
  const base = Layer.mergeAll(
    Layer.setScheduler(scheduler),
    Logger.replace(
      Logger.defaultLogger,
      Logger.make(({ message }) => void logs.push(String(message))),
    ),
    Layer.effectDiscard(TestClock.setTime(start)),
  ).pipe(Layer.provideMerge(TestContext.TestContext));
  const runtime = ManagedRuntime.make(Layer.provideMerge(layer, base));
  onTestFinished(() => runtime.dispose());
  await runtime.runtime();

  /** Returns when every fiber waits for the clock or for the test. */
  async function settle() {
    for (let idle = 0; idle < IDLE_TURNS;) {
      const before = tasks;
      await nextTurn();
      idle = tasks === before ? idle + 1 : 0;
    }
  }

  /** Moves the clock in steps, so that what one timer starts can finish before later ones fire. */
  async function advance(duration: Duration.DurationInput) {
    const total = Duration.toMillis(duration);
    await settle();
    for (let step = 0; step < STEPS; step++) {
      await runtime.runPromise(
        TestClock.adjust(Math.round((total * (step + 1)) / STEPS) - Math.round((total * step) / STEPS)),
      );
      await settle();
    }
  }

  const now = () => runtime.runSync(TestClock.currentTimeMillis);
  return {
    run: runtime.runPromise,
    fork: runtime.runFork,
    stop: () => runtime.dispose(),
    settle,
    advance,
    now,
    logs,
  };
}
