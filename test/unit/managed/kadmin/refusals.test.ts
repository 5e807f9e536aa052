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

/** A pod that refuses a placeholder for `unaddable`, and any load that has `unloadable`. */
function refusingPod() {
  const loaded: string[] = [];
  const answers = {
    log_header: `${0x6662323} 1 1 1 1 1 1 1 1`,
    inventory: `${0x6662323} 1 1 1 1 1 1 1 1\n`,
    update_reserve: "",
    update: "",
  };
  const protocol: any = {
    ask: ({ name, payload = "" }) =>
      Effect.suspend(() => {
        if (payload.includes("unloadable@R")) return new RequestFailed(name, "cannot store this");
        loaded.push(payload.toString());
        return Effect.succeed(Buffer.from(answers[name]));
      }),
    kadmin: (lines) =>
      Effect.succeed(
        lines.map((line) =>
          line.includes("unaddable") ? "add_principal: no" : `Principal ${line.split(" ").at(-1)} created.`,
        ),
      ),
  };
  return { database: podDatabase(protocol, keys), loaded };
}

it.effect("a write that the KDC refuses for one name fails that name alone, with the KDC's error text", () =>
  Effect.gen(function* () {
    const { database, loaded } = refusingPod();
    const good = ["a", "b", "c", "d", "e"];
    const names = [...good.slice(0, 2), "unloadable", "unaddable", "-unstorable", ...good.slice(2)];
    const results = [...(yield* database.apply(names.map(create)))];
    expect(results.filter(([, { _tag }]) => _tag === "Written").map(([name]) => name)).toEqual(good);
    const refused = results.filter(([, { _tag }]) => _tag !== "Written");
    expect(Object.fromEntries([...refused].map(([name, { message }]) => [name, message]))).toEqual({
      unloadable: expect.stringContaining("cannot store this"),
      unaddable: expect.stringContaining("add_principal: no"),
      "-unstorable": expect.stringContaining("not a name"),
    });
    expect(loaded.join("").match(/(?<=\t)\w+(?=@R\t)/g)).toEqual(good);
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
