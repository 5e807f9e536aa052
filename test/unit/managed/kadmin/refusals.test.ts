import { expect, it } from "@effect/vitest";
import { Effect, Redacted } from "effect";
import { podDatabase } from "../../../../src/backends/managed/kadmin/pod-database.ts";
import { RequestFailed } from "../../../../src/backends/managed/kadmin/protocol.ts";
import { refusalOf, stillApplies } from "../../../../src/backends/managed/kadmin/writes.ts";
import { blankPrincipal } from "../../../../src/kerberos/principal.ts";
import { realmKeys } from "../../../../src/kerberos/realm-keys.ts";
import type { Change } from "../../../../src/lifecycle/change.ts";
import { randomKey } from "../../kerberos/random-key.ts";

const keys = realmKeys("R", Redacted.make(Buffer.alloc(32, 1)));
const principal = (name: string, more = {}) => ({
  ...blankPrincipal(name),
  keys: [randomKey(18, 1)],
  ...more,
});
const create = (name: string): Change => ({ _tag: "Create", after: principal(name) });

const HEADER = `${0x6662323} 1 1 1 1 1 1 1 1`;

/** A pod that refuses a placeholder for `unaddable`, and any entry that has `unloadable`. */
function refusingPod() {
  const loaded: string[] = [];
  const answers = { log_header: HEADER, inventory: `${HEADER}\n` };
  const namesIn = (payload): string[] => payload.toString().match(/(?<=\t)\w+(?=@R\t)/g) ?? [];
  const isRefused = (text) => text.includes(Buffer.from("unloadable").toString("hex"));
  const protocol: any = {
    ask: ({ name, payload = "" }) =>
      Effect.suspend(() => {
        if (isRefused(payload)) return new RequestFailed(name, "cannot store this");
        loaded.push(...namesIn(payload));
        return Effect.succeed(Buffer.from(answers[name] ?? ""));
      }),
    askEach: ({ payload }) =>
      Effect.succeed(namesIn(payload).map((name) => (name === "unaddable" ? "add_principal: no" : "stored"))),
  };
  return { database: podDatabase(protocol, keys), loaded };
}

const outcomesOf = (results) =>
  Object.fromEntries([...results].map(([name, { _tag, message }]) => [name, message ?? _tag]));

it.effect("a create that the KDC refuses fails that name alone, with the KDC's error text", () =>
  Effect.gen(function* () {
    const results = yield* refusingPod().database.apply(["a", "unaddable", "-unstorable", "b"].map(create));
    expect(outcomesOf(results)).toEqual({
      a: "Written",
      unaddable: expect.stringContaining("add_principal: no"),
      "-unstorable": expect.stringContaining("not a name"),
      b: "Written",
    });
  }),
);

it.effect("so does an update", () =>
  Effect.gen(function* () {
    const { database, loaded } = refusingPod();
    const names = ["a", "b", "c", "d", "e"];
    yield* Effect.zipRight(database.load, database.apply(names.map(create)));
    const updates = names.map((name): Change => {
      const before = database.principals.get(name)!;
      const attributes = { note: name === "c" ? "unloadable" : "fine" };
      return { _tag: "Update", before, after: { ...before, attributes } };
    });
    expect(outcomesOf(yield* database.apply(updates))).toEqual({
      ...Object.fromEntries(names.map((name) => [name, "Written"])),
      c: expect.stringContaining("cannot store this"),
    });
    expect(loaded).toEqual(["a", "b", "d", "e"]);
  }),
);

it("neither a full volume nor an entry's size stops a revocation", () => {
  const before = principal("large", { attributes: { note: "x".repeat(9000) } });
  const update = (more: object): Change => ({ _tag: "Update", before, after: { ...before, ...more } });
  expect(refusalOf(create("new"), true)?.reason).toBe("VolumeFull");
  expect(refusalOf(update({ service: false }), false)?.reason).toBe("KdcRefused");
  expect(refusalOf(update({ enabled: false }), true)).toBeUndefined();
  expect(refusalOf({ _tag: "Remove", before }, true)).toBeUndefined();
});

it("a person who keeps changing their password does not hold up their revocation", () => {
  const before = principal("person", { selfService: true });
  const changed = { ...before, keys: [randomKey(18, 2)] };
  const update = (more: object): Change => ({ _tag: "Update", before, after: { ...before, ...more } });
  expect(stillApplies(update({ enabled: false }), changed)).toBe(true);
  expect(stillApplies(update({ service: false }), changed)).toBe(false);
  expect(stillApplies(update({ enabled: false }), { ...changed, attributes: { owner: "other" } })).toBe(
    false,
  );
});
