import { Effect } from "effect";
import { describe, expect, test } from "vitest";
import { sameKey } from "../../src/kerberos/keys.ts";
import type { OwnedResult } from "../../src/lifecycle/result.ts";
import { DAY, fixed, harness, type TestKdc } from "./harness.ts";

/** What every backend must do, with the key strategy that it names. */
export function backendContract(title: string, start: () => Promise<TestKdc>) {
  describe(`the backend contract, on ${title}`, () => {
    const { it, secrets, decision, apply, converge } = harness(start);
    const run = Effect.runPromise;

    test("a new principal logs in, and a new connection finds the same keys and state without a Secret", async () => {
      const keytab = await converge("HTTP/new.example.com");
      expect(await it.kdc.logsIn("HTTP/new.example.com", keytab)).toBe(true);

      secrets.clear();
      it.backend = await it.kdc.connect();
      const { change, result } = await decision("HTTP/new.example.com");
      expect(change).toBeUndefined();
      expect(sameKey((result as OwnedResult).principal.keys[0], keytab[0])).toBe(true);
    });

    test("a static password logs in as typed and by keytab, and a changed one ends the old", async () => {
      const [first, second] = ['a "First" pässword, 1', "the $(Second); one \\ 2"];
      expect(await it.kdc.logsIn("static", await converge("static", fixed(first)))).toBe(true);
      expect(await it.kdc.logsInByPassword("static", first)).toBe(true);
      await converge("static", fixed(second));
      expect([
        await it.kdc.logsInByPassword("static", first),
        await it.kdc.logsInByPassword("static", second),
      ]).toEqual([false, true]);
    });

    test("each step of a rotation logs in, and services have the next key before the KDC uses it", async () => {
      const [old] = await converge("rotated");
      const staged = await converge("rotated", { rotate: "1" });
      expect([await it.kdc.logsIn("rotated", [old]), await it.kdc.logsIn("rotated", staged)]).toEqual([
        true,
        true,
      ]);

      it.now += 1000;
      const switched = await converge("rotated", { rotate: "1" });
      expect(staged.some((key) => sameKey(key, switched[0]))).toBe(true);
      expect(
        switched.some((key) => sameKey(key, old)),
        "the old key stays for its tickets",
      ).toBe(true);
      expect(await it.kdc.logsIn("rotated", switched)).toBe(true);

      it.now += 2 * DAY;
      const retired = await converge("rotated", { rotate: "1" });
      expect([
        retired.length,
        await it.kdc.logsIn("rotated", retired),
        await it.kdc.logsIn("rotated", [old]),
      ]).toEqual([it.kdc.keysOfAllTypes ? 2 : 1, true, false]);
    });

    test("a KeepType rotation ends on the first type, and each of its keytabs logs in", async () => {
      const settings = { strategy: "KeepType", rotate: "1" } as const;
      const [old] = await converge("kept");
      do {
        expect(await it.kdc.logsIn("kept", await converge("kept", settings))).toBe(true);
        it.now += 1000;
      } while (secrets.get("kept")!.keyState.staged);
      expect([secrets.get("kept")!.type, await it.kdc.logsIn("kept", [old])]).toEqual([18, false]);
    });

    test("a rekey ends the old keytab at once", async () => {
      const leaked = await converge("rekeyed");
      const next = await converge("rekeyed", { rekey: "1" });
      expect([await it.kdc.logsIn("rekeyed", leaked), await it.kdc.logsIn("rekeyed", next)]).toEqual([
        false,
        true,
      ]);
    });

    test("a disabled principal does not log in, works again with the same key, and can be removed", async () => {
      const keytab = await converge("paused");
      await converge("paused", { disabled: true });
      expect(await it.kdc.logsIn("paused", keytab)).toBe(false);
      await converge("paused");
      expect(await it.kdc.logsIn("paused", keytab)).toBe(true);

      expect(await apply({ _tag: "Remove", before: it.backend.principals.get("paused")! })).toEqual({
        paused: "Written",
      });
      expect([it.backend.principals.has("paused"), await it.kdc.logsIn("paused", keytab)]).toEqual([
        false,
        false,
      ]);
    });

    test("each name in a batch has a result of its own, and one that was just made by hand is not overwritten", async () => {
      const changes = [];
      for (const name of ["before", it.kdc.refusedName, "theirs", "after"])
        changes.push((await decision(name)).change);
      await it.kdc.add("theirs", "Made-by-hand-1");
      expect(await apply(...changes)).toEqual({
        before: "Written",
        [it.kdc.refusedName]: "Refused",
        theirs: "Conflict",
        after: "Written",
      });
      expect([
        (await decision("theirs")).result,
        await it.kdc.logsInByPassword("theirs", "Made-by-hand-1"),
      ]).toEqual([{ _tag: "Foreign" }, true]);
      expect(await it.kdc.logsIn("after", changes[3].after.keys)).toBe(true);
    });

    test("an update or a removal that was decided on an older reading is a conflict", async () => {
      for (const name of ["updated", "removed"]) await converge(name);
      const update = (await decision("updated", { rekey: "1" })).change;
      const removal = { _tag: "Remove", before: it.backend.principals.get("removed")! } as const;
      for (const name of ["updated", "removed"]) await it.kdc.disable(name);
      expect(await apply(update, removal)).toEqual({ updated: "Conflict", removed: "Conflict" });
      expect(["updated", "removed"].map((name) => it.backend.principals.get(name)?.enabled)).toEqual([
        false,
        false,
      ]);
    });

    test("a refresh reports each change by someone else once, and none of the operator's own", async () => {
      await run(it.backend.refresh);
      for (const name of ["edited", "deleted", "untouched"]) await converge(name);
      await it.kdc.disable("edited");
      await it.kdc.remove("deleted");
      expect((await run(it.backend.refresh)).toSorted()).toEqual(["deleted", "edited"]);
      expect([it.backend.principals.get("edited")!.enabled, it.backend.principals.has("deleted")]).toEqual([
        false,
        false,
      ]);
      expect(await run(Effect.zipLeft(it.backend.refresh, it.backend.replicated))).toEqual([]);
    });

    test("a lost connection is an error, and never looks like an empty KDC", async () => {
      const { change } = await decision("late");
      await it.kdc.disconnect();
      for (const call of [it.backend.refresh, it.backend.apply([change!])])
        expect(await run(Effect.flip(call))).toMatchObject({ _tag: "BackendError" });
      expect(it.backend.principals.has("untouched")).toBe(true);
    });
  });
}
