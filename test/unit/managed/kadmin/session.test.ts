import { expect, it } from "@effect/vitest";
import { Deferred, Effect, Fiber, Queue, TestClock } from "effect";
import { makeKadmin } from "../../../../src/backends/managed/kadmin/kadmin.ts";
import { MAX_REPLY_BYTES } from "../../../../src/backends/managed/kadmin/protocol.ts";
import { advancedBy } from "../../../../src/backends/managed/kadmin/update-log.ts";

/** An observer whose pod says only what the test tells it to. */
const scripted = Effect.gen(function* () {
  const output = yield* Queue.unbounded<Buffer>();
  const input = yield* Queue.unbounded<string>();
  const dropped = yield* Deferred.make<void>();
  const exec = {
    write: (bytes) => Effect.asVoid(input.offer(bytes.toString())),
    read: output.take,
    stderr: () => "",
    exit: Effect.never,
  };
  const connect = () =>
    Effect.acquireRelease(Effect.succeed(exec), () => Deferred.succeed(dropped, undefined));
  const observer = yield* makeKadmin(connect).openReadOnly({ namespace: "n", pod: "p", container: "c" });
  yield* input.take;
  return { observer, request: input.take, dropped, say: (text: string) => output.offer(Buffer.from(text)) };
});

it.scoped("a reply is the same however it is cut into chunks", () =>
  Effect.gen(function* () {
    const { observer, say } = yield* scripted;
    yield* Effect.forEach("abc\n\x000 \0".split(""), say);
    expect(yield* observer.volume).toEqual({ _tag: "Seeded", realmId: "abc" });
  }),
);

it.scoped("an interrupted call does not leave its reply to the next", () =>
  Effect.gen(function* () {
    const { observer, request, say } = yield* scripted;
    const first = yield* Effect.fork(observer.volume);
    yield* request;
    yield* Fiber.interrupt(first);
    const second = yield* Effect.fork(observer.volume);
    yield* say("first\x000 \0");
    yield* request;
    yield* say("second\x000 \0");
    expect(yield* Fiber.join(second)).toMatchObject({ realmId: "second" });
  }),
);

it.scoped("a pod that stays silent fails the call at its deadline, and the session closes", () =>
  Effect.gen(function* () {
    const { observer, request, dropped } = yield* scripted;
    const call = yield* Effect.fork(Effect.flip(observer.position));
    yield* request;
    yield* TestClock.adjust("30 seconds");
    const error = yield* Fiber.join(call);
    expect(error.message).toContain("within 30s");
    expect(yield* Deferred.isDone(dropped)).toBe(true);
    expect(yield* observer.closed).toBe(error);
    expect(yield* Effect.flip(observer.volume)).toBe(error);
  }),
);

it.scoped("a failure in the pod names its cause, and closes the session", () =>
  Effect.gen(function* () {
    const { observer, say } = yield* scripted;
    yield* say("half a dump\x001 No space left on device\n\0");
    const { message } = yield* Effect.flip(observer.dump);
    expect(message).toBe(`The request "dump" failed in the KDC's pod: No space left on device`);
    expect((yield* observer.closed).message).toBe(message);
  }),
);

it.scoped("output without an end is refused", () =>
  Effect.gen(function* () {
    const { observer, say } = yield* scripted;
    const megabyte = "x".repeat(2 ** 20);
    yield* Effect.repeatN(
      Effect.suspend(() => say(megabyte)),
      MAX_REPLY_BYTES / 2 ** 20 + 1,
    );
    expect((yield* Effect.flip(observer.dump)).message).toContain("answered with more than");
  }),
);

it("the log shows only our own writes when it grew by just those, and was not reset", () => {
  const log = (serial, time, oldest = { serial: 1, time: 10 }) => ({ serial, time, oldest });
  const reset = { serial: 1, time: 25 };
  expect(advancedBy(log(5, 20), log(5, 20), 0)).toBe(true);
  expect(advancedBy(log(5, 20), log(7, 30), 2)).toBe(true);
  expect(advancedBy(log(5, 20), log(7, 30, { serial: 3, time: 12 }), 2)).toBe(true);
  expect(advancedBy(log(5, 20), log(8, 30), 2)).toBe(false);
  expect(advancedBy(log(1, 10), log(1, 25, reset), 0)).toBe(false);
  expect(advancedBy(log(1, 10), log(3, 30, reset), 2)).toBe(false);
});
