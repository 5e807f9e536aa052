import { expect, test } from "vitest";
import { isGranted } from "../../../src/realm/grants.ts";

const server = (grant: object): any => ({ metadata: { namespace: "home" }, spec: { grants: [grant] } });

test.for([
  ["etl", "etl", true],
  ["etl", "etl2", false],
  ["*", "a/b", false],
  ["a/*", "a/b.c", true],
  ["a/*", "a/b/c", false],
  ["a.b", "aXb", false],
  ["a*a", "a", false],
  ["*b*b", "abab", true],
  ["k/*.{namespace}.svc", "k/x.shop.svc", true],
  ["k/*.{namespace}.svc", "k/x.myshop.svc", false],
  ["k/*.{namespace}.svc", "k/x.shop.svc.evil", false],
  [`${"*a".repeat(100)}b`, "a".repeat(255), false],
] as const)("the pattern %s and the name %s: %s", ([pattern, name, granted]) => {
  expect(isGranted(server({ namespaces: ["shop"], principals: [pattern] }), "shop", {}, name)).toBe(granted);
});

test("the server's own namespace needs no grant, and an unlisted one has none", () => {
  const one = server({ namespaces: ["shop"], principals: ["*"] });
  expect([isGranted(one, "home", undefined, "a/b"), isGranted(one, "other", undefined, "a")]).toEqual([
    true,
    false,
  ]);
});

test.for([
  [{}, true],
  [{ matchLabels: { team: "a" } }, true],
  [{ matchLabels: { team: "b" } }, false],
  [{ matchExpressions: [{ key: "team", operator: "In", values: ["a", "b"] }] }, true],
  [{ matchExpressions: [{ key: "team", operator: "NotIn", values: ["a"] }] }, false],
  [{ matchExpressions: [{ key: "tier", operator: "NotIn", values: ["a"] }] }, true],
  [{ matchExpressions: [{ key: "constructor", operator: "Exists" }] }, false],
  [{ matchExpressions: [{ key: "team", operator: "DoesNotExist" }] }, false],
] as const)("the selector %j: %s", ([namespaceSelector, granted]) => {
  expect(isGranted(server({ namespaceSelector, principals: ["*"] }), "shop", { team: "a" }, "a")).toBe(
    granted,
  );
});

test("without the namespace's labels, a selector neither grants nor revokes", () => {
  const one = server({ namespaceSelector: {}, principals: ["a"] });
  expect([isGranted(one, "shop", undefined, "a"), isGranted(one, "shop", undefined, "b")]).toEqual([
    undefined,
    false,
  ]);
});
