import { expect, test } from "vitest";
import { decideAtRest, rotationStatus } from "../../../src/controllers/server/rotation/decide.ts";
import { MAX_OLDER } from "../../../src/controllers/server/rotation/steps.ts";
import { firstGeneration, type Generations } from "../../../src/kerberos/generations.ts";
import { keysOf } from "../../../src/kerberos/realm-keys.ts";
import { GROUP } from "../../e2e/support/manifests.ts";
import { rotated, seedOf } from "../support/generations.ts";
import { problemWith, server } from "./fixtures.ts";

const DAY = 24 * 3600_000;
const first = firstGeneration(seedOf(7));

function decide(
  generations: Generations,
  { now = 1500, spec = {}, requests = {}, principals = [] as string[], secrets = [] as string[] } = {},
) {
  const keys = keysOf("EXAMPLE.COM", generations);
  const annotations = Object.fromEntries(
    Object.entries<string>(requests).map(([kind, text]) => [`${GROUP}/${kind}`, text]),
  );
  const { metadata, ...rest } = server(spec);
  const input = {
    server: { ...rest, metadata: { ...metadata, annotations } },
    keys,
    generations,
    secrets: { realm: { metadata: { name: "krb-realm", creationTimestamp: new Date(0).toISOString() } } },
    dependents: keys.older.map((one) => ({ keys: one, principals, secrets })),
    now,
  };
  const decision = decideAtRest({ ...input, newSeed: () => seedOf(9) });
  return { ...decision, status: rotationStatus(input, decision, undefined) };
}

const afterRotations = (count: number) =>
  Array.from({ length: count }).reduce<Generations>((from) => rotated(from), first);

test("with nothing asked for, nothing is stored and no pass is due", () => {
  expect(decide(first)).toEqual({ status: { phase: "Idle", generation: 1 } });
});

test("each text acts once, also when another was set in between, and a rekey answers a rotation too", () => {
  const done = (from: Generations, requests: object) => ({
    ...from,
    handled: decide(from, { requests }).next!.handled,
  });
  const twice = done(done(first, { rotate: "a" }), { rotate: "b" });
  expect(decide(twice, { requests: { rotate: "a" } }).next).toBeUndefined();
  expect(decide(twice, { requests: { rotate: "c", rekey: "a" } })).toMatchObject({
    next: { step: "Publish", next: { number: 2, isRekey: true } },
    status: { phase: "Staged", lastHandledRotate: "c", lastHandledRekey: "a" },
  });
});

test("a scheduled rotation counts from the last one, and waits for its window", () => {
  const window = { schedule: "0 2 * * SAT", duration: "4h", timeZone: "Europe/Oslo" };
  const at = (now: number, rotation: object) =>
    decide({ ...rotated(first, false, DAY), older: [] }, { now, spec: { rotation } });
  expect(at(2 * DAY, { every: "3d" })).toMatchObject({
    wakeAt: 4 * DAY,
    status: { nextTime: "1970-01-05T00:00:00Z" },
  });
  expect(at(4 * DAY, { every: "3d" }).next?.step).toBe("Publish");
  expect(at(4 * DAY, { every: "3d", window }).status).toMatchObject({
    phase: "Idle",
    nextTime: "1970-01-10T01:00:00Z",
  });
  expect(at(Date.parse("1970-01-10T02:00:00Z"), { every: "3d", window }).next?.step).toBe("Publish");
});

test("a window that is no schedule stalls the server with its path", () => {
  const rotation = { window: { schedule: "weekly", duration: "1h" } };
  expect(problemWith({ rotation })).toContain("spec.rotation.window.schedule must be");
});

test("an older generation stays for its tickets, then for its dependents, and then goes", () => {
  const second = rotated(first);
  expect(decide(second)).toMatchObject({
    wakeAt: 2000,
    message: "Generation 1 is kept for tickets, until 1970-01-01T00:00:02Z.",
  });
  const held = { now: 2000, secrets: ["shop/keys"] };
  expect(decide(decide(second, held).next!, held).message).toBe(
    "Generation 1 is kept for the Secret shop/keys.",
  );
  expect(decide(second, { now: 2000 }).next?.older).toEqual([]);
});

test("many live tickets delay a rotation but no rekey, and tenants' Secrets delay neither", () => {
  const full = afterRotations(MAX_OLDER);
  expect(decide(full, { requests: { rotate: "a" } }).message).toContain("waits until the tickets");
  expect(decide(full, { requests: { rekey: "a" } }).next?.step).toBe("Publish");
  const held = { now: 2000, secrets: ["shop/keys"], requests: { rotate: "a" } };
  expect(decide(decide(full, held).next!, held).next?.step).toBe("Publish");
});

test("a rekey is Staged while a principal has leaked keys, and for a Secret only a while", () => {
  const phase = (input: object) => decide(rotated(first, true), input).status.phase;
  expect([
    phase({ principals: ["app"], now: DAY }),
    phase({ secrets: ["a/b"] }),
    phase({ secrets: ["a/b"], now: DAY }),
  ]).toEqual(["Staged", "Staged", "Idle"]);
});
