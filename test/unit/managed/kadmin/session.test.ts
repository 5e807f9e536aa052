import { expect, it } from "@effect/vitest";
import { Deferred, Effect, Fiber, Queue, Redacted, TestClock } from "effect";
import { Kadmin, makeKadmin } from "../../../../src/backends/managed/kadmin/kadmin.ts";
import { versionWarnings } from "../../../../src/backends/managed/kadmin/mit-version.ts";
import { MAX_REPLY_BYTES } from "../../../../src/backends/managed/kadmin/protocol.ts";
import { advancedBy } from "../../../../src/backends/managed/kadmin/update-log.ts";
import { MANAGED_POLICY_LINE } from "../../../../src/kerberos/policies.ts";
import { realmKeys } from "../../../../src/kerberos/realm-keys.ts";

/** A read-only session whose pod sends only what the test gives to `say`. */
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
  const session = yield* makeKadmin(connect, Buffer.of()).openReadOnly({
    namespace: "n",
    pod: "p",
    container: "c",
  });
  yield* input.take;
  return { session, request: input.take, dropped, say: (text: string) => output.offer(Buffer.from(text)) };
});

it.scoped("a reply is the same however it is cut into chunks", () =>
  Effect.gen(function* () {
    const { session, say } = yield* scripted;
    yield* Effect.forEach("abc\n\x000 \0".split(""), say);
    expect(yield* session.volume).toEqual({ _tag: "Filled", realmId: "abc" });
  }),
);

it.scoped("an interrupted call does not leave its reply to the next", () =>
  Effect.gen(function* () {
    const { session, request, say } = yield* scripted;
    const first = yield* Effect.fork(session.volume);
    yield* request;
    yield* Fiber.interrupt(first);
    const second = yield* Effect.fork(session.volume);
    yield* say("first\x000 \0");
    yield* request;
    yield* say("second\x000 \0");
    expect(yield* Fiber.join(second)).toMatchObject({ realmId: "second" });
  }),
);

it.scoped("a pod that stays silent fails the call at its deadline, and the session closes", () =>
  Effect.gen(function* () {
    const { session, request, dropped } = yield* scripted;
    const call = yield* Effect.fork(Effect.flip(session.position));
    yield* request;
    yield* TestClock.adjust("30 seconds");
    const error = yield* Fiber.join(call);
    expect(error.message).toContain("within 30s");
    expect(yield* Deferred.isDone(dropped)).toBe(true);
    expect(yield* session.closed).toBe(error);
    expect(yield* Effect.flip(session.volume)).toBe(error);
  }),
);

it.scoped("a failure in the pod names its cause, and closes the session", () =>
  Effect.gen(function* () {
    const { session, say } = yield* scripted;
    yield* say("half a dump\x001 No space left on device\n\0");
    const { message } = yield* Effect.flip(session.dump);
    expect(message).toBe(`The request "dump" failed in the KDC's pod: No space left on device`);
    expect((yield* session.closed).message).toBe(message);
  }),
);

it.scoped("output without an end is refused", () =>
  Effect.gen(function* () {
    const { session, say } = yield* scripted;
    const megabyte = "x".repeat(2 ** 20);
    yield* Effect.repeatN(
      Effect.suspend(() => say(megabyte)),
      MAX_REPLY_BYTES / 2 ** 20 + 1,
    );
    expect((yield* Effect.flip(session.dump)).message).toContain("answered with more than");
  }),
);

/** A Kadmin whose pods answer each request with `answer(name)`: its output, or an Error for a failure. */
const answering = (answer: (request: string) => string | Error) => {
  const requests: string[] = [];
  const connect = () =>
    Effect.map(Queue.unbounded<Buffer>(), (output) => ({
      write: (bytes) =>
        Effect.forEach(bytes.toString().match(/^\w+(?= 0)/gm) ?? [], (name: string) => {
          requests.push(name);
          const reply = answer(name);

          return output.offer(
            Buffer.from(reply instanceof Error ? `\x001 ${reply.message}\0` : `${reply}\x000 \0`),
          );
        }),
      read: output.take,
      stderr: () => "",
      exit: Effect.never,
    }));
  return { kadmin: makeKadmin(connect as any, Buffer.of()), requests };
};

const keys = realmKeys("R", Redacted.make(Buffer.alloc(32, 1)));
const target = { namespace: "n", pod: "p", container: "c" };
const SOUND = {
  realm_id: keys.id,
  log_header: `${0x6662323} 1 1 1 1 1 1 1 1`,
  inventory: `${0x6662323} 1 1 1 1 1 1 1 1\n\t${MANAGED_POLICY_LINE}\n`,
};
const dumps = (requests: string[]) => requests.filter((name) => /inventory|check_database/.test(name));

it.scoped("opening a session reads a sound database only once", () =>
  Effect.gen(function* () {
    const { kadmin, requests } = answering((name) => SOUND[name] ?? "");
    expect((yield* kadmin.open({ ...target, keys })).fault).toBeUndefined();
    expect(dumps(requests)).toEqual(["inventory"]);
  }),
);

it.scoped("a database that does not load is checked, and the session stays open to set it aside", () =>
  Effect.gen(function* () {
    const failure = new Error("MDB_INVALID");
    const damaged = {
      log_header: failure,
      inventory: failure,
      check_database: "damaged MDB_INVALID",
      set_aside: "/there\n",
    };
    const { kadmin } = answering((name) => damaged[name] ?? SOUND[name] ?? "");
    const session = yield* kadmin.open({ ...target, keys });
    expect(session.fault).toEqual({ _tag: "Damaged", cause: "MDB_INVALID" });
    expect(yield* session.setAside("damaged")).toBe("/there");
  }),
);

it.effect.each([
  ["Kerberos 5 version 1.21.3\n", []],
  ["Kerberos 5 version 1.21\n", []],
  ["Kerberos 5 version 1.210\n", [expect.stringContaining("1.210, and this operator knows only 1.21")]],
  ["Kerberos 5 version 1.22-beta1\n", [expect.stringContaining("kdc:1 has MIT Kerberos 1.22-beta1,")]],
  ["unknown\n", [expect.stringContaining("of an unknown version")]],
] as const)("an image whose klist prints %j is asked once, and warned of as needed", ([output, expected]) =>
  Effect.gen(function* () {
    const { kadmin, requests } = answering(() => output);
    const containerStatuses = [{ name: "kdc", image: "kdc:1", imageID: "sha256:1", state: { running: {} } }];
    const replica = (name): any => ({
      name,
      role: "replica",
      pod: { metadata: { name }, status: { containerStatuses } },
    });
    const warnings = yield* Effect.provideService(
      versionWarnings([replica("a"), replica("b")]),
      Kadmin,
      kadmin,
    );
    expect(warnings).toEqual(expected);
    expect(requests).toEqual(["mit_version"]);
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
