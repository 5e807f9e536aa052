import { expect, test } from "vitest";
import {
  accountDn,
  accountName,
  aliasesOf,
  isInUnit,
  looksLikeAccountName,
} from "../../../src/backends/active-directory/names.ts";
import { domain } from "./fixtures.ts";

test("an account's name never changes, and is the same for every spelling", () => {
  expect(["HTTP/web.corp.example", "http/WEB.corp.example"].map(accountName)).toEqual([
    "k8s-rma4rjc2mgeg70st",
    "k8s-rma4rjc2mgeg70st",
  ]);
  expect(looksLikeAccountName(accountName("alice").toUpperCase())).toBe(true);
  expect(looksLikeAccountName("k8s-worker")).toBe(false);
});

test("a common name is escaped, fits in 64 characters, and tells long names apart", () => {
  expect(accountDn("HTTP/a+b,OU=x", domain)).toBe(
    `CN=http_a\\+b\\,ou\\=x ${accountName("HTTP/a+b,OU=x")},${domain.unit.dn}`,
  );
  const [first, second] = ["1", "2"].map((end) => accountDn("a".repeat(254) + end, domain));
  expect(first).not.toBe(second);
  expect(/^CN=(.*?),/.exec(first)![1]).toHaveLength(64);
});

test.for([
  ["CN=a,ou=K8S,DC=corp,DC=example", true],
  ["CN=a\\,b,OU=k8s,DC=corp,DC=example", true],
  ["CN=a,OU=kept,OU=k8s,DC=corp,DC=example", false],
  ["CN=a\\,OU=k8s,DC=corp,DC=example", false],
] as const)("%s is directly in the unit: %s", ([dn, expected]) =>
  expect(isInUnit(dn, domain)).toBe(expected),
);

test.for([
  ["HTTP/X", ["host/x"]],
  ["HTTP/x:8080", ["host/x", "host/x:8080"]],
  ["cifs/x/corp.example", ["host/x", "host/x/corp.example"]],
  ["host/x", ["cifs/x", "http/x"]],
  ["host/x:22", ["host/x", "cifs/x:22", "http/x:22"]],
  ["postgres/x", []],
  ["http", []],
] as const)("%s overlaps with %j", ([name, expected]) =>
  expect(aliasesOf(name, domain).map(([, value]) => value)).toEqual(expected),
);
