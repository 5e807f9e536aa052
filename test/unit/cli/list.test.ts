import { parse } from "csv-parse/sync";
import { Either } from "effect";
import { describe, expect, test } from "vitest";
import { asSpreadsheetText, csvOf } from "../../../src/cli/list/formats.ts";
import { rowOf } from "../../../src/cli/list/krb-server.ts";
import { makeSchedule } from "../../../src/cli/list/schedule.ts";
import { parseEntries } from "../../../src/cli/realm/entries.ts";
import { shortName, visibleText } from "../../../src/cli/realm/names.ts";
import { keyTimeOf, stateOf } from "../../../src/cli/realm/principal.ts";
import { parseServerName } from "../../../src/cli/realm/server.ts";
import { principals } from "../../e2e/support/manifests.ts";

const DAY = 86_400_000;
const NOW = Date.parse("2030-06-01T00:00:00Z");
const server = { metadata: { name: "krb", creationTimestamp: "2030-01-01T00:00:00Z" } };
const entry = { name: "a", allowsTickets: true, failures: 0, key: { version: 1, type: 18 } };

test.each([
  ["krb", { name: "krb" }],
  ["auth/krb", { namespace: "auth", name: "krb" }],
  ["externalkdc/auth/corp", { kind: "ExternalKdc", namespace: "auth", name: "corp" }],
  ["ExternalKdc/corp", { kind: "ExternalKdc", name: "corp" }],
  ["krbserver.krb-operator.novakov-alexey.github.io/krb", { kind: "KrbServer", name: "krb" }],
  ...["", "a/", "Pod/a/b", "a/b/c/d", "a b"].map((text) => [
    text,
    expect.stringContaining("must be NAME or"),
  ]),
])("the server %j", (text, expected) => expect(Either.merge(parseServerName(text))).toEqual(expected));

describe("a state", () => {
  const failed = { lockout: { maxFailures: 3, duration: 60_000 }, failures: 3, lastFailureAt: NOW - 1000 };
  test.each([
    ["locked", failed],
    ["locked", { ...failed, mustChangePassword: true }],
    ["locked", { ...failed, lockout: { maxFailures: 3, duration: 0 }, lastFailureAt: NOW - DAY }],
    ["enabled", { ...failed, failures: 2 }],
    ["enabled", { ...failed, lastFailureAt: NOW - 60_000 }],
    ["enabled", { ...failed, unlockedAt: NOW - 1000 }],
    ["enabled", { ...failed, lockout: { maxFailures: 0, duration: 0 } }],
    ["enabled", { ...failed, lockout: undefined }],
    ["enabled", { expiresAt: NOW + 1000, passwordExpiresAt: NOW + 1000 }],
    // Someone has enabled it by hand, and the operator has not undone that.
    ["enabled", { state: { revokedAt: 1 } }],
    ["denied", { allowsTickets: false, state: { revokedAt: 1, denied: true } }],
  ])("is %s with %j", (state, fields) => expect(stateOf({ ...entry, ...fields }, NOW)).toBe(state));
});

test.each([
  ["a key that a refill wrote again", { state: { keyedAt: NOW - 9 * DAY } }, NOW - 9 * DAY],
  ["a key of the realm that a refill wrote again", { system: "realm" }, Date.parse("2030-01-01T00:00:00Z")],
  ["a key from before a hand-over", { state: { keyedAt: NOW } }, NOW - DAY],
  ["a person's own password", { state: { source: "initial", keyedAt: 1 } }, NOW - DAY],
  ["a key that was set by hand", { state: { keyedAt: 1 }, isLastWrittenByOperator: false }, NOW - DAY],
])("%s has its own age", (_, fields, time) => {
  const written = { ...entry, keyWrittenAt: NOW - DAY, isLastWrittenByOperator: true };
  expect(keyTimeOf({ ...written, ...fields }, server)).toBe(time);
});

describe("the pod's answer", () => {
  const hex = (text: string) => Buffer.from(text).toString("hex");
  const line = (policy: string, ...state: string[]) =>
    [
      "princ",
      "a@R",
      0,
      -2000000000,
      0,
      0,
      0,
      "",
      "",
      "",
      "",
      "",
      ...[policy, "shop", "", ...state].map(hex),
    ].join("\t");

  test.each([
    ["a later release's", ["2", '"shop"', '"random"', "1", "", "", '"app"', "", ""]],
    ["a garbled", ["1", '"sh', "", "", "", "", "", "", ""]],
    ["another namespace's", ["1", '"former"', '"random"', "1", "", "", '"app"', "", ""]],
  ])("with %s state has the namespace, and an unknown rotation", (_, state) => {
    const [read] = Either.getOrThrow(parseEntries(line("", ...state), "R"));
    expect(JSON.parse(JSON.stringify(rowOf(read, server, expect.unreachable, NOW)))).toEqual({
      name: "a",
      origin: "Principals",
      namespace: "shop",
      state: "enabled",
      rotation: "unknown",
      expires: "2042-09-22T02:54:56Z",
    });
  });

  test.each([
    ["", "no principal"],
    [line("krb-operator-claim"), "no principal"],
    [`${line("")}\nprinc\tcut`, "neither a principal nor a policy"],
  ])("%j is an error", (text, cause) => expect(Either.merge(parseEntries(text, "R"))).toContain(cause));
});

describe("the next rotation", () => {
  const object = (name: string, spec: object) => {
    const manifest = principals(name, "krb", ["web"], spec);
    return { ...manifest, metadata: { ...manifest.metadata, namespace: "auth" } };
  };
  const next = (rotation: object, ...objects: object[]) =>
    makeSchedule(
      { key: "auth/krb", spec: { realm: "R", defaults: { rotation } } },
      objects,
      NOW,
    )({
      name: "web",
      namespace: "auth",
      holder: "a",
      keyState: { source: "random", keyedAt: NOW },
    });
  const days = ({ nextRotation }) => (Date.parse(nextRotation) - NOW) / DAY;

  test("follows the server's default, and the shortest period among sharers", () => {
    expect(days(next({ every: "100d" }, object("a", {})))).toBeGreaterThan(90);
    const sharer = object("b", { rotation: { every: "10d" } });
    expect(Math.ceil(days(next({ every: "100d" }, object("a", {}), sharer)))).toBe(10);
  });
  test("waits for a window", () => {
    const window = { schedule: "0 2 1 12 *", duration: "1h" };
    expect(next({ window }, object("a", { rotation: { every: "1d" } })).nextRotation).toBe(
      "2030-12-01T02:00:00Z",
    );
  });
  test("is none without an object, and suspended with its object", () => {
    expect(next({ every: "1d" })).toEqual({ rotation: "none" });
    expect(next({ every: "1d" }, object("a", { suspend: true }))).toEqual({ rotation: "suspended" });
  });
});

test.each([
  ["a\x1b[0m\r", "a\\x1b[0m\\x0d"],
  ["\xff\xfe", "\\xff\\xfe"],
  [Buffer.from("é\u202e\u00a0").toString("latin1"), "é\\xe2\\x80\\xae\\xc2\\xa0"],
])("the bytes %j are shown as %s", (bytes, text) => expect(visibleText(bytes)).toBe(text));

test("only the server's own realm is taken off a name", () =>
  expect(["a@R", "a@S", "a\\@R@S", "a\\@b@R"].map((name) => shortName(name, "R"))).toEqual([
    "a",
    "a@S",
    "a\\@R@S",
    "a\\@b",
  ]));

describe("in CSV", () => {
  test.each([
    ..."=1 +1 -1 @a ＝1 007 1e5 12:30 1/2 .5 $5 (5) #N/A 'a TRUE mar-1 Sept/2".split(" "),
    " =1",
    "\t=1",
  ])("%j gets an apostrophe", (text) => expect(asSpreadsheetText(text)).toBe(`'${text}`));
  test.each(["web/app", "user1", "mary-1", "may", "trueman", "é"])("%s stays as it is", (text) =>
    expect(asSpreadsheetText(text)).toBe(text),
  );
  test("a namespace and an object are text too, and a version is a number", () => {
    const csv = csvOf([{ name: 'a;=b,"c"', namespace: "007", object: "1e5", version: 2 }]);
    expect(csv.split("\n")[1]).toMatch(/^"a;=b,""c""",,"'007","'1e5",,2,/);
    expect(parse(csv, { columns: true })).toMatchObject([{ name: 'a;=b,"c"' }]);
  });
  test("an empty list has its heading", () => expect(csvOf([])).toMatch(/^"name","origin",/));
});
