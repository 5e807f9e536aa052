import { expect, it } from "@effect/vitest";
import { Effect, Fiber, Option, TestClock } from "effect";
import { markLaggingUnready, trackWrites } from "../../../src/backends/managed/replicas/replication.ts";
import { kdcWith } from "../server/fixtures.ts";

/** A primary with one replica, whose log positions and readiness the test sets. */
function setUp() {
  const state = { primary: 1, replica: 1, primaryReady: true, ready: true, uid: "a", dead: false };
  const counts = { reads: 0, marks: 0 };
  const session: any = {
    position: Effect.suspend(() => {
      counts.reads++;
      return state.dead ? Effect.fail("closed") : Effect.succeed({ serial: 1, time: state.primary });
    }),
    apply: () =>
      Effect.as(
        Effect.sync(() => state.primary++),
        new Map(),
      ),
  };
  const kdcs = {
    primary: () => kdcWith("primary", { ready: state.primaryReady }),
    replicas: () => {
      const replica = kdcWith("r0", { ready: state.ready });
      replica.pod.metadata.uid = state.uid;
      return [replica];
    },
  };
  const client: any = {
    behind: (replicas, goal) => Effect.sync(() => (state.replica < goal.time ? replicas : [])),
    markUnready: () => Effect.sync(() => counts.marks++),
  };
  const { apply, replicated } = trackWrites(session, kdcs, client, Effect.void);
  const watch = Effect.fork(markLaggingUnready(session, kdcs, client));
  return { state, counts, write: apply([]), replicated, watch };
}

it.effect("with nothing written since the last wait, no pod is asked until another replica is ready", () =>
  Effect.gen(function* () {
    const { state, counts, replicated } = setUp();
    yield* Effect.repeatN(replicated, 5);
    expect(counts.reads).toBe(1);
    state.uid = "b";
    yield* replicated;
    expect(counts.reads).toBe(2);
  }),
);

it.effect("all who wait for the same writes share one round, which ends when the replica has them", () =>
  Effect.gen(function* () {
    const { state, counts, write, replicated } = setUp();
    yield* write;
    const waiting = yield* Effect.fork(Effect.all(Array(100).fill(replicated), { concurrency: "unbounded" }));
    yield* TestClock.adjust("2 seconds");
    expect(Option.isNone(yield* Fiber.poll(waiting))).toBe(true);
    state.replica = state.primary;
    yield* TestClock.adjust("1 second");
    yield* Fiber.join(waiting);
    expect(counts.reads).toBe(1);
  }),
);

it.effect("a replica that stays behind is named at the deadline, and counts no more once it is unready", () =>
  Effect.gen(function* () {
    const { state, write, replicated } = setUp();
    yield* write;
    const waiting = yield* Effect.fork(Effect.flip(replicated));
    yield* TestClock.adjust("31 seconds");
    expect((yield* Fiber.join(waiting)).message).toContain("r0 is ready but has not caught up");
    state.ready = false;
    yield* replicated;
  }),
);

it.effect("a replica is kept out of service for as long as it is behind", () =>
  Effect.gen(function* () {
    const { state, counts, write, watch } = setUp();
    yield* write;
    yield* watch;
    yield* TestClock.adjust("9 seconds");
    state.ready = false;
    yield* TestClock.adjust("8 seconds");
    expect(counts.marks).toBe(2);
    state.replica = state.primary;
    yield* TestClock.adjust("60 seconds");
    expect(counts.marks).toBe(2);
  }),
);

it.effect.each([{ dead: true }, { primaryReady: false }])(
  "no replica is taken out once the primary is %j",
  (fault) =>
    Effect.gen(function* () {
      const { state, counts, write, watch } = setUp();
      yield* write;
      yield* watch;
      yield* TestClock.adjust("1 second");
      Object.assign(state, fault);
      yield* TestClock.adjust("60 seconds");
      expect(counts.marks).toBe(0);
    }),
);
