import { expect, test } from "vitest";
import { conflictMessage, Repairs } from "../../../src/runtime/repairs.ts";

const repair = { data: { "krb5.conf": "the value" } };

/** The seconds at which a repair is made, when something undoes it at once each time. */
function fight(repairs: Repairs, seconds: number, wanted: (second: number) => any = () => repair): number[] {
  const times = Array.from({ length: seconds }, (_, second) => second);
  return times.filter((second) => {
    const isDue = !repairs.delayedUntil("uid", wanted(second), second * 1000);
    if (isDue) repairs.made("uid", wanted(second), second * 1000);
    return isDue;
  });
}

test("the same repair is made three times at once, and then ever more rarely, down to every 5 minutes", () => {
  expect(fight(new Repairs(), 1000)).toEqual([0, 1, 2, 7, 17, 37, 77, 157, 317, 617, 917]);
});

test("writes that differ are never held up, nor are those to another object", () => {
  const repairs = new Repairs();
  expect(fight(repairs, 20, (second) => ({ data: { key: second % 2 } }))).toHaveLength(20);
  fight(repairs, 5);
  expect(repairs.delayedUntil("other", repair, 5000)).toBeUndefined();
});

test("a conflict is told by its fields, without their values", () => {
  const message = conflictMessage("Secret app", repair);
  expect(message).toContain("data.krb5.conf of Secret app");
  expect(message).not.toContain("the value");
});
