import { expect, it } from "@effect/vitest";
import { Clock, Effect } from "effect";
import { ConfigMap } from "../../../src/kube/kind.ts";
import { watchKeys } from "../../../src/runtime/key-watch.ts";
import { watchFrom } from "../../../src/runtime/watcher.ts";
import { advance, apiError, collect, settle, withApi } from "./fake-api.ts";

const versions = (api) => api.calls.map(({ argument }) => argument.resourceVersion);

it.effect(
  "a clean close resumes at once from the last version",
  withApi(function* (api) {
    const events = yield* collect(watchFrom(ConfigMap, {}, "0"));
    for (const name of "abc") {
      api.put(name);
      api.endWatches();
      yield* settle;
    }
    expect(versions(api)).toEqual(["0", "1", "2", "3"]);
    expect(events.map(({ object }) => object.metadata.name)).toEqual(["a", "b", "c"]);
  }),
);

it.effect(
  "a bookmark moves the version on, and is not an event",
  withApi(function* (api) {
    const events = yield* collect(watchFrom(ConfigMap, {}, "0"));
    for (const { send } of api.watches)
      send({ type: "BOOKMARK", object: { metadata: { resourceVersion: "7" } } });
    api.endWatches();
    yield* settle;
    expect([versions(api), events]).toEqual([["0", "7"], []]);
  }),
);

it.effect(
  "errors are retried for ever, between 0.8 and 30 seconds apart",
  withApi(function* (api) {
    const times = [];
    api.before = () => Effect.andThen(Clock.currentTimeMillis, (now) => (times.push(now), apiError(500)));
    const events = yield* collect(watchFrom(ConfigMap, {}, "0"));
    while (times.length < 10) yield* advance(30_000);
    expect(times[1]).toBeGreaterThanOrEqual(640);
    expect(times[1]).toBeLessThanOrEqual(800);
    expect(times[9] - times[8]).toBeGreaterThanOrEqual(24_000);
    expect(times[9] - times[8]).toBeLessThanOrEqual(30_000);

    api.before = () => Effect.void;
    api.put("a");
    yield* advance(30_000);
    expect(events).toHaveLength(1);
  }),
);

it.effect(
  "a server that closes every watch at once is not asked in a tight loop",
  withApi(function* (api) {
    api.after = () => Effect.sync(() => api.endWatches());
    yield* collect(watchFrom(ConfigMap, {}, "0"));
    expect(api.count("watch")).toBe(1);
  }),
);

it.effect(
  "a key watch lists one name at most, and says when it may have missed changes",
  withApi(function* (api) {
    api.put("old");
    const events = yield* collect(watchKeys(ConfigMap, { namespaces: ["a"] }));
    api.put("new");
    api.endWatches(apiError(410));
    yield* advance(2000);
    const missed = { _tag: "Missed", namespace: "a" };
    expect(events).toEqual([missed, { _tag: "Changed", key: "a/new" }, missed]);
    const lists = api.calls.filter(({ verb }) => verb === "list").map(({ argument }) => argument);
    expect(lists).toMatchObject([
      { limit: 1, metadataOnly: true },
      { limit: 1, metadataOnly: true },
    ]);
  }),
);

it.effect(
  "an event resets the backoff",
  withApi(function* (api) {
    api.before = () => apiError(500);
    yield* collect(watchFrom(ConfigMap, {}, "0"));
    yield* advance(60_000);
    api.before = () => Effect.void;
    api.put("a");
    yield* advance(30_000);
    const watches = api.count("watch");
    api.endWatches(apiError(500));
    yield* advance(800);
    expect(api.count("watch")).toBe(watches + 1);
  }),
);
