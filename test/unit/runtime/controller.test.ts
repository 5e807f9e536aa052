import { expect, it } from "@effect/vitest";
import { Effect, Stream } from "effect";
import { ConfigMap } from "../../../src/kube/kind.ts";
import { makeCache } from "../../../src/runtime/cache.ts";
import { runController } from "../../../src/runtime/controller.ts";
import { judge, Retry, Stall, Wait } from "../../../src/runtime/errors.ts";
import { advance, apiError, settle, withApi } from "./fake-api.ts";

const start = (options: any = {}) =>
  Effect.gen(function* () {
    const cache = yield* makeCache(ConfigMap);
    const keys = [];
    const reconcile = (key) => (keys.push(key), options.pass?.(key) ?? Effect.void);
    yield* Effect.forkScoped(runController({ name: "test", cache, concurrency: 1, reconcile, ...options }));
    return keys;
  });

/** Passes begin on the real event loop, so wait for them. */
const passes = (keys, count) => Effect.repeat(settle, { until: () => keys.length >= count });

it.effect(
  "an object gets a pass at the start, when it changes and when it is gone",
  withApi(function* (api) {
    api.put("x");
    const keys = yield* start({ triggers: [Stream.make("a/triggered")] });
    yield* passes(keys, 2);
    api.put("x", { data: {} });
    yield* passes(keys, 3);
    api.remove("x");
    yield* passes(keys, 4);
    expect(keys.toSorted((a, b) => a.localeCompare(b))).toEqual(["a/triggered", "a/x", "a/x", "a/x"]);
  }),
);

it.effect(
  "a pass that never ends is cut off at its deadline, which frees its worker, and is tried again",
  withApi(function* (api) {
    api.put("hangs");
    const keys = yield* start({ pass: (key) => (key === "a/hangs" ? Effect.never : undefined) });
    yield* passes(keys, 1);
    api.put("waits");
    yield* advance(299_000);
    expect(keys).toEqual(["a/hangs"]);
    yield* advance(2000);
    yield* passes(keys, 3);
    expect(keys.slice(1, 3).toSorted((a, b) => a.localeCompare(b))).toEqual(["a/hangs", "a/waits"]);
  }),
);

it.effect(
  "an edit gets in while thousands of passes that never wait are queued",
  withApi(function* (api) {
    for (let n = 0; n < 2000; n++) api.put(`o${n}`);
    const pass = (key) => {
      if (key === "a/o5") setImmediate(() => api.put("o1999", { data: {} }));
    };
    const keys = yield* start({ pass });
    yield* passes(keys, 2000);
    expect(keys.indexOf("a/o1999")).toBeLessThan(20);
  }),
);

it.effect(
  "a defect in one pass harms no other key, and is retried",
  withApi(function* (api) {
    for (const name of ["bad", "good"]) api.put(name);
    const keys = yield* start({ pass: (key) => (key === "a/bad" ? JSON.parse("{") : undefined) });
    yield* passes(keys, 2);
    yield* advance(500);
    yield* passes(keys, 3);
    expect(keys).toEqual(["a/bad", "a/good", "a/bad"]);
  }),
);

it.effect(
  "a limited resync rolls through all keys",
  withApi(function* (api) {
    for (const name of "wxyz") api.put(name);
    const keys = yield* start({ resyncLimit: 2 });
    for (const count of [4, 6, 8]) {
      yield* passes(keys, count);
      yield* settle;
      expect(keys).toHaveLength(count);
      yield* advance(30_000);
    }
    expect(keys.slice(4, 8)).toEqual(["a/w", "a/x", "a/y", "a/z"]);
  }),
);

const cause = { reason: "Why", message: "because" };

it.each([
  ["Retry", "Backoff", "Reconciling", "Why", new Retry(cause)],
  ["Wait", "Done", "Reconciling", "Why", new Wait(cause)],
  ["Stall", "Done", "Stalled", "Why", new Stall(cause)],
  ["a conflict", "Conflict", undefined, undefined, apiError(409)],
  ["a write to what is gone", "Conflict", undefined, undefined, apiError(404, "NotFound", "patch")],
  ["a missing right", "Backoff", "Stalled", "Forbidden", apiError(403)],
  [
    "a namespace that is going",
    "Done",
    "Reconciling",
    "NamespaceTerminating",
    apiError(403, "NamespaceTerminating"),
  ],
  ["an invalid object", "Done", "Stalled", "InvalidSpec", apiError(422)],
  ["a server error", "Backoff", "Reconciling", "ApiError", apiError(500)],
  ["any other error", "Backoff", "Reconciling", "Odd", { _tag: "Odd", message: "odd" }],
])("%s leads to %s and %s", (_, next, state, reason, error) => {
  const handling = judge(error);
  expect([handling.next._tag, handling.readiness?.state, handling.readiness?.reason]).toEqual([
    next,
    state,
    reason,
  ]);
});
