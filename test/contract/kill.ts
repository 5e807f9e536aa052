import { describe, expect, test } from "vitest";
import type { Claim } from "../../src/lifecycle/input.ts";
import type { OwnedResult } from "../../src/lifecycle/result.ts";
import { fixed, harness, type TestKdc } from "./harness.ts";

export interface KillableKdc extends TestKdc {
  readonly setPassword: (name: string, password: string) => Promise<unknown>;
  /** The last connection dies once the KDC has carried out so many more writes, before the last one's answer is read. */
  readonly killAfter: (steps: number) => void;
}

type Settings = Partial<Claim>;
const ROTATE = { rotate: "1" };

/** What is done first, the change that is cut short, and the key version that it must end on. */
const CHANGES: Record<string, [before: Settings[], change: Settings, version: number]> = {
  creation: [[], {}, 1],
  "new-password": [[fixed("The-first-one-1")], fixed("The-second-one-2"), 2],
  staging: [[{}], ROTATE, 1],
  switch: [[{}, ROTATE], ROTATE, 2],
  rekey: [[{}], { rekey: "1" }, 2],
  revocation: [[{}], { disabled: true }, 1],
  "return-with-rekey": [[{}, { disabled: true }], { rekey: "1" }, 2],
};

/** For an external KDC, where a write can be cut short and others act between its steps. */
export function killContract(title: string, start: () => Promise<KillableKdc>) {
  describe(`a kill at each step, on ${title}`, () => {
    const { it, decision, apply, publish, converge } = harness(start);

    /** Runs an attempt with a kill after one write, then two, and so on, until one is not cut short. */
    async function atEachStep(
      attempt: (steps: number, killed: (change) => Promise<boolean>) => Promise<boolean>,
    ) {
      let steps = 1;
      const killed = async (change) => {
        it.kdc.killAfter(steps);
        const failure = await apply(change).then(
          () => undefined,
          (error) => error,
        );
        if (failure) expect(failure.name).toContain("BackendError");
        it.backend = await it.kdc.connect();
        return failure !== undefined;
      };
      while (await attempt(steps, killed)) expect(++steps).toBeLessThan(10);
      expect(steps, "one more than the number of kills").toBeGreaterThan(1);
    }

    test.for(Object.keys(CHANGES))(
      "a %s is finished by the next connection, with no extra key version",
      (label) =>
        atEachStep(async (steps, killed) => {
          const [before, settings, version] = CHANGES[label];
          const name = `${label}/step-${steps}.example.com`;
          let earlier;
          for (const step of before) earlier = await converge(name, step);
          it.now += 1000;
          const wasKilled = await killed((await decision(name, settings)).change);
          if (label === "return-with-rekey")
            expect(await it.kdc.logsIn(name, earlier), "the leaked keytab").toBe(false);

          const { change, result } = await decision(name, settings);
          if (change) await converge(name, settings);
          const final = change ? (await decision(name, settings)).result : result;
          expect(final).toMatchObject({ _tag: "Owned", publishable: true });
          expect((final as OwnedResult).principal.keys[0].version, `after step ${steps}`).toBe(version);
          expect(await it.kdc.logsIn(name, publish(final as OwnedResult)), `after step ${steps}`).toBe(
            !settings.disabled,
          );
          return wasKilled;
        }),
    );

    test("a principal cannot put off its revocation by changing its own password", async () => {
      await converge("restless");
      const { change } = await decision("restless", { disabled: true });
      await it.kdc.setPassword("restless", "Its-own-choice-1");
      expect(await apply(change)).toEqual({ restless: "Written" });
      expect(await it.kdc.logsInByPassword("restless", "Its-own-choice-1")).toBe(false);
      expect(await it.kdc.logsIn("restless", await converge("restless")), "with a new key").toBe(true);
    });

    test("a password that someone sets after a write was cut short is not taken for ours", () =>
      atEachStep(async (steps, killed) => {
        const name = `overtaken/step-${steps}.example.com`;
        await converge(name);
        const wasKilled = await killed((await decision(name, { rekey: "1" })).change);
        await it.kdc.setPassword(name, "Set-by-hand-123");
        it.backend = await it.kdc.connect();
        expect(await it.kdc.logsIn(name, await converge(name, { rekey: "1" })), `after step ${steps}`).toBe(
          true,
        );
        return wasKilled;
      }));

    test("a principal that someone makes in place of a half-made one is left alone", () =>
      atEachStep(async (steps, killed) => {
        const name = `replaced/step-${steps}.example.com`;
        const wasKilled = await killed((await decision(name)).change);
        await it.kdc.remove(name);
        await it.kdc.add(name, "Made-by-hand-1");
        it.backend = await it.kdc.connect();
        expect(await decision(name)).toMatchObject({ result: { _tag: "Foreign" } });
        expect(await it.kdc.logsInByPassword(name, "Made-by-hand-1")).toBe(true);
        return wasKilled;
      }));
  });
}
