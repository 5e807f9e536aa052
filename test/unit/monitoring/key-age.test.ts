import { expect, test } from "vitest";
import { keyAgesOf, type KeyInUse } from "../../../src/controllers/principals/key-age.ts";

const NOW = 1000;
const staged = { version: 2, type: 17, nonce: "n" };

const key = (age: number, state: object = {}, rest: Partial<KeyInUse> = {}): KeyInUse => ({
  name: "web",
  keyState: { source: "random", keyedAt: NOW - age, ...state },
  publishesPassword: false,
  every: 100,
  nextRotationAt: undefined,
  ...rest,
});

test.each([
  ["a young key", [key(99)], 0, 0],
  ["an old key without a schedule", [key(900, {}, { every: undefined })], 0, 0],
  ["a key whose rotation is late", [key(101, {}, { nextRotationAt: NOW - 1 })], 1, 0],
  ["a key that waits for its window", [key(150, {}, { nextRotationAt: NOW + 1 })], 0, 0],
  ["a staged key", [key(150, { staged })], 0, 0],
  ["a key that has been staged for a further period", [key(201, { staged })], 1, 0],
  [
    "a static password beside keys that rotate",
    [key(101, { source: "static" }, { nextRotationAt: NOW + 1 })],
    0,
    1,
  ],
  ["a published password", [key(101, { source: "generated" }, { publishesPassword: true })], 0, 1],
  ["a person's password", [key(900, { source: "initial" })], 0, 0],
  ["a key that three objects share", [key(101), key(101), key(101, {}, { every: 500 })], 1, 0],
  [
    "a password that another sharer publishes",
    [
      key(101, { source: "generated" }),
      key(101, { source: "generated" }, { publishesPassword: true, every: 500 }),
    ],
    0,
    1,
  ],
])("%s", (_, keys, rotatable, fixed) => {
  expect(keyAgesOf(keys, NOW).overdue).toEqual({ rotatable, fixed });
});

test("the oldest key is a workload's, with or without a schedule", () => {
  const keys = [key(5), key(700, {}, { every: undefined }), key(900, { source: "initial" })];
  expect(keyAgesOf(keys, NOW).oldest).toBe(300);
  expect(keyAgesOf([], NOW).oldest).toBeUndefined();
});
