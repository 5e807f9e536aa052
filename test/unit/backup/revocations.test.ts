import { expect, test } from "vitest";
import { keepRevocations } from "../../../src/backup/revocations.ts";
import { blankPrincipal } from "../../../src/kerberos/principal.ts";
import { toPrincipal } from "../../../src/lifecycle/state.ts";

const database = (claims: Record<string, number>) =>
  new Map(
    Object.entries(claims).map(([name, claimedAt]) => {
      const state = {
        namespace: "shop",
        keyState: { claimedAt, source: "random", keyedAt: claimedAt },
      } as const;
      return [name, toPrincipal({ principal: blankPrincipal(name), state })];
    }),
  );

test("a restore names the principals that were made anew after the backup", () => {
  const { madeAnew } = keepRevocations(
    database({ same: 1, anew: 1, gone: 1 }),
    database({ same: 1, anew: 2, later: 2 }),
    3,
  );
  expect(madeAnew).toEqual(["anew"]);
});

test("a restore names a principal that has expired since, and not one that is expired in the backup too", () => {
  const expiring = (times: Record<string, number | undefined>) =>
    new Map(
      Object.entries(times).map(([name, expiresAt]) => [
        name,
        { ...blankPrincipal(name), settings: { expiresAt } },
      ]),
    );
  const [backup, replaced] = [
    expiring({ since: undefined, both: 1, later: 9 }),
    expiring({ since: 2, both: 1, later: 9 }),
  ];
  expect(keepRevocations(backup, replaced, 3).enabledAgain).toEqual(["since"]);
});
