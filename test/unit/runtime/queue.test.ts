import { expect, it } from "@effect/vitest";
import { Clock, Effect } from "effect";
import { Priority } from "../../../src/runtime/priority.ts";
import { makeQueue } from "../../../src/runtime/queue.ts";
import { advance, settle } from "./fake-api.ts";

const DONE = { _tag: "Done" };

const start = (concurrency, pass = (_key, _count): any => Effect.succeed(DONE), waiting = []) =>
  Effect.gen(function* () {
    const queue = yield* makeQueue("test");
    const [keys, times] = [[], []];
    for (const [key, priority] of waiting) queue.add(key, priority);
    const record = (key) =>
      Effect.flatMap(Clock.currentTimeMillis, (now) => pass(key, keys.push(key), times.push(now)));
    yield* Effect.forkScoped(queue.run(concurrency, record));
    yield* settle;
    return { queue, keys, times };
  });

const oneSecond = () => Effect.as(Effect.sleep(1000), DONE);

it.scoped("edits go before creations, and those before resyncs", () =>
  Effect.gen(function* () {
    const waiting = [
      ["resync", Priority.Resync],
      ["new", Priority.Creation],
      ["edit", Priority.Edit],
    ];
    expect((yield* start(1, undefined, waiting)).keys).toEqual(["edit", "new", "resync"]);
  }),
);

it.scoped("a waiting key runs once, at the best priority it was given", () =>
  Effect.gen(function* () {
    const waiting = [
      ["a", Priority.Creation],
      ["b", Priority.Resync],
      ["b", Priority.Edit],
      ["b", Priority.Resync],
    ];
    expect((yield* start(1, undefined, waiting)).keys).toEqual(["b", "a"]);
  }),
);

it.scoped("one namespace's burst does not hold up another's object", () =>
  Effect.gen(function* () {
    const burst = Array.from({ length: 1000 }, (_, n) => [`busy/${n}`, Priority.Creation]);
    const { keys } = yield* start(1, oneSecond, [...burst, ["quiet/x", Priority.Creation]]);
    yield* advance(2000);
    expect(keys).toEqual(["busy/0", "quiet/x", "busy/1"]);
  }),
);

it.scoped("a key that is asked for while it runs gets one more pass, afterwards", () =>
  Effect.gen(function* () {
    const { queue, times } = yield* start(4, oneSecond, [["a", Priority.Edit]]);
    for (let n = 0; n < 3; n++) queue.add("a", Priority.Edit);
    yield* advance(5000);
    expect(times).toEqual([0, 1000]);
  }),
);

it.scoped("no more passes run at once than the concurrency allows", () =>
  Effect.gen(function* () {
    const { queue, times } = yield* start(2, oneSecond);
    for (const key of "abcde") queue.add(key, Priority.Edit);
    yield* advance(5000);
    expect(times).toEqual([0, 0, 1000, 1000, 2000]);
  }),
);

it.scoped("creations leave one worker in eight to edits, also to a waiting key that becomes one", () =>
  Effect.gen(function* () {
    const burst = Array.from({ length: 16 }, (_, n) => [`new-${n}`, Priority.Creation]);
    const { queue, keys, times } = yield* start(8, oneSecond, burst);
    expect(keys).toHaveLength(7);
    yield* advance(100);
    queue.add("new-15", Priority.Edit);
    yield* settle;
    expect([keys[7], times[7]]).toEqual(["new-15", 100]);
    yield* advance(5000);
    expect(new Set(keys).size).toBe(16);
  }),
);

it.scoped("backoff doubles from half a second to five minutes, and a success resets it", () =>
  Effect.gen(function* () {
    const pass = (_, count) => Effect.succeed(count === 13 ? { ...DONE, wakeAt: 0 } : { _tag: "Backoff" });
    const { times } = yield* start(1, pass, [["a", Priority.Edit]]);
    while (times.length < 15) yield* advance(100_000);
    const expectGap = (after, delay) => {
      expect(times[after + 1] - times[after]).toBeGreaterThanOrEqual(delay * 0.8);
      expect(times[after + 1] - times[after]).toBeLessThanOrEqual(delay);
    };
    for (let n = 0; n < 12; n++) expectGap(n, Math.min(500 * 2 ** n, 300_000));
    expectGap(13, 500);
  }),
);

it.scoped("an edit does not wait out a backoff", () =>
  Effect.gen(function* () {
    const { queue, times } = yield* start(1, () => Effect.succeed({ _tag: "Backoff" }), [
      ["a", Priority.Edit],
    ]);
    queue.add("a", Priority.Edit);
    yield* settle;
    expect(times).toEqual([0, 0]);
  }),
);

it.scoped("a key wakes at its time, also beyond what one timer can wait", () =>
  Effect.gen(function* () {
    const month = 30 * 86_400_000;
    const clock = yield* Effect.clock;
    let skipped = 0;
    const jumping = Object.create(clock, {
      currentTimeMillis: { value: Effect.map(clock.currentTimeMillis, (now) => now + skipped) },
    });
    const pass = (_, count) => Effect.succeed(count === 1 ? { ...DONE, wakeAt: month } : DONE);
    const { times } = yield* Effect.withClock(start(1, pass, [["a", Priority.Edit]]), jumping);
    skipped = month - 100_000;
    yield* advance(200_000);
    expect(times).toEqual([0, month]);
  }),
);

it.scoped(
  "a key that is due between two milliseconds, as after a jittered backoff, wakes at the later one",
  () =>
    Effect.gen(function* () {
      const pass = (_, count) => Effect.succeed(count === 1 ? { ...DONE, wakeAt: 499 + 1 / 3 } : DONE);
      const { times } = yield* start(1, pass, [["a", Priority.Edit]]);
      yield* advance(1000);
      expect(times).toEqual([0, 500]);
    }),
);

it.scoped("a pass cancels the wake-up that the one before asked for", () =>
  Effect.gen(function* () {
    const pass = (_, count) => Effect.succeed(count === 1 ? { ...DONE, wakeAt: 5000 } : DONE);
    const { queue, times } = yield* start(1, pass, [["a", Priority.Edit]]);
    queue.add("a", Priority.Edit);
    yield* advance(10_000);
    expect(times).toEqual([0, 0]);
  }),
);
