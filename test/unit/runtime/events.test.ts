import { expect, it } from "@effect/vitest";
import { Context, Effect, Layer } from "effect";
import { ConfigMap } from "../../../src/kube/kind.ts";
import { Events } from "../../../src/runtime/events.ts";
import { advance, withApi } from "./fake-api.ts";

const recorder = Effect.map(Layer.build(Events.layer("test")), Context.get(Events));
const thing = (name) => ({ metadata: { name, namespace: "a", uid: name } });
const reasons = (api) => [...api.objects.values()].map(({ reason }) => reason);

it.effect(
  "a warning is not repeated until the object has recovered",
  withApi(function* (api) {
    const { warning, normal } = yield* recorder;
    for (const [emit, reason] of [
      [warning, "A"],
      [warning, "B"],
      [warning, "A"],
      [normal, "Fine"],
      [normal, "Fine"],
      [warning, "A"],
    ]) {
      yield* emit(ConfigMap, thing("x"), reason, "text");
      yield* advance(1000);
    }
    expect(reasons(api)).toEqual(["A", "B", "Fine", "A"]);
  }),
);

it.effect(
  "a burst of a thousand costs a few dozen writes, and its warning goes first",
  withApi(function* (api) {
    const { warning, normal } = yield* recorder;
    for (let n = 0; n < 1000; n++) yield* normal(ConfigMap, thing(`o${n}`), "Fine", "text");
    yield* warning(ConfigMap, thing("x"), "Broken", "text");
    yield* advance(200);
    expect(reasons(api)).toContain("Broken");
    expect(api.objects.size).toBeLessThanOrEqual(26);
    yield* advance(300_000);
    expect(api.objects.size).toBeLessThan(100);
  }),
);

it.effect(
  "after the first 25, events are sent five a second",
  withApi(function* (api) {
    const { warning } = yield* recorder;
    for (let n = 0; n < 100; n++) yield* warning(ConfigMap, thing(`o${n}`), "Broken", "text");
    yield* advance(0);
    expect(api.objects.size).toBe(25);
    yield* advance(2000);
    expect(api.objects.size).toBe(35);
    yield* advance(20_000);
    expect(api.objects.size).toBe(100);
  }),
);
