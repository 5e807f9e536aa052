import { expect, test } from "vitest";
import { sharingWith } from "../../../src/runtime/share.ts";

test("equal parts are the other object's, which is left as it was", () => {
  const text = '{"name":"a","labels":{"app":"x"},"list":[{"n":1},{"n":2}]}';
  const other = JSON.parse(text);
  const shared = sharingWith(other, { name: "b", labels: { app: "x" }, list: [{ n: 1 }, { n: 3 }] });
  expect(shared.labels).toBe(other.labels);
  expect(shared.list[0]).toBe(other.list[0]);
  expect(JSON.stringify(other)).toBe(text);
});

const TEXTS = [
  "{}",
  "[]",
  "null",
  '"0"',
  '["a"]',
  '{"0":"a"}',
  '{"a":1,"b":2}',
  '{"b":2,"a":1}',
  '{"a":1}',
  '{"a":null}',
  '{"length":1}',
  '{"__proto__":{"x":1}}',
  '{"__proto__":{"x":2}}',
  '{"constructor":{}}',
];

test("the result is always the same JSON as was given, down to the order of its fields", () => {
  for (const other of TEXTS) {
    for (const text of TEXTS) {
      const [theirs, ours] = [other, text].map((one) => JSON.parse(`{"spec":${one}}`));
      expect(JSON.stringify(sharingWith(theirs, ours))).toBe(`{"spec":${text}}`);
    }
  }
});

test("the deepest JSON that the API server takes does not overflow the stack", () => {
  const deep = () => JSON.parse("[".repeat(10_000) + "]".repeat(10_000));
  const value = deep();
  expect(sharingWith(deep(), value) === value).toBe(true);
});
