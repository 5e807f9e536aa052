import { Either } from "effect";
import { expect, it } from "vitest";
import { isReserved, parseName, passwordProblem } from "../../../src/kerberos/names.ts";

const parse = (text: string) => Either.merge(parseName(text, "EXAMPLE.COM"));

it.each(["svc_etl", "HTTP/web.shop.svc", "MSSQLSvc/db:1433", "BUILD01$", "a+b/c-d/e", "x".repeat(255)])(
  "accepts a name, with or without the server's realm (%#)",
  (name) => {
    expect(parseName(name, "EXAMPLE.COM")).toEqual(Either.right(name));
    expect(parseName(`${name}@EXAMPLE.COM`, "EXAMPLE.COM")).toEqual(Either.right(name));
  },
);

it.each([
  ["", "is empty"],
  ["@EXAMPLE.COM", "is empty"],
  ["a@example.com", "not in the server's realm"],
  ["a@b@EXAMPLE.COM", "not in the server's realm"],
  ["x".repeat(256), "longer than 255"],
  ["a//b", "empty component"],
  ["a/", "empty component"],
  ["a/-b", "starts with -"],
  ["\\K/M", 'has "\\\\"'],
  ["a\n!id", 'has "\\n"'],
  ["zoë", 'has "ë"'],
])("refuses a name and says why (%#)", (name, cause) => {
  expect(parse(name)).toContain(cause);
});

it("reserves the realm's and the operator's names, and no others", () => {
  const reserved = [
    "admin/admin",
    "K/M",
    "K",
    "krbtgt/X",
    "kadmin/x",
    "kiprop/h",
    "WELLKNOWN/A",
    "krb-operator/p",
  ];
  expect([...reserved, "admin", "bob/admin", "Kafka", "x/K"].filter(isReserved)).toEqual(reserved);
});

it("takes any UTF-8 of 1 to 512 bytes as a password, but no control character", () => {
  expect([' "!\\ ', "é".repeat(256), "🔑"].map(passwordProblem)).toEqual([undefined, undefined, undefined]);
  expect(["", "é".repeat(257), "a\tb", "a\u0085", "\ud800"].map(passwordProblem)).toEqual([
    "is empty",
    "is longer than 512 bytes",
    "has a control character",
    "has a control character",
    "is not valid UTF-8",
  ]);
});
