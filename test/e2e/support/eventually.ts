import { setTimeout as sleep } from "node:timers/promises";

/** Thrown inside `eventually` for what waiting cannot heal. */
export class Hopeless extends Error {}

// It only ends a wait that would never succeed. On a busy machine, deleting a namespace alone can take 100 s.
const DEADLINE_MS = 180_000;

const polling =
  (maxPauseMs: number) =>
  async <A>(check: () => A | Promise<A>, deadlineMs = DEADLINE_MS): Promise<A> => {
    const start = Date.now();
    for (;;) {
      try {
        return await check();
      } catch (error) {
        if (error instanceof Hopeless || Date.now() > start + deadlineMs) throw error;
      }
      await sleep(Math.min(25 + (Date.now() - start) / 4, maxPauseMs));
    }
  };

/**
 * Calls `check` until it stops throwing, and gives its result. At the deadline its last error stands. Pass a
 * deadline only if the test is about how soon something happens. A long wait polls rarely, since the polls of
 * many tests would slow down what they wait for.
 */
export const eventually = polling(1500);

/** As `eventually`, for a check that is timed or must see the states on the way, and so has to run often. */
export const eventuallyOften = polling(400);

/** Calls `check` over and over for a while, and fails the first time that it throws. */
export async function consistently(check: () => unknown, durationMs: number): Promise<void> {
  const end = Date.now() + durationMs;
  await check();
  while (Date.now() < end) {
    await sleep(250);
    await check();
  }
}
