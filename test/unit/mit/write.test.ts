import { Effect, Redacted } from "effect";
import { describe, expect, test } from "vitest";
import type { AccountWrite } from "../../../src/backends/external/admin-client.ts";
import { stepsOf } from "../../../src/backends/mit/commands.ts";
import { accountOf, parseEntry, unfinishedExpiry } from "../../../src/backends/mit/entry.ts";
import { adminKrb5Conf, type Session } from "../../../src/backends/mit/session.ts";
import { makeWrite } from "../../../src/backends/mit/write.ts";
import { realmKeys } from "../../../src/kerberos/realm-keys.ts";
import { terse } from "./terse.ts";

const keysOf = (seed: number) => realmKeys("R", Redacted.make(Buffer.alloc(32, seed)));
const keys = keysOf(1);
const settings = { enabled: true, service: true, mark: "new" };
const password = { password: Redacted.make("secret"), types: [18] };
const creation = (name: string): AccountWrite => ({ _tag: "Create", name, settings, password });

describe("the steps of a write", () => {
  const stepsFor = (fields: object, changes: object, newPassword?) => {
    const entry = parseEntry(terse(fields))!;
    const write = {
      name: "a",
      before: accountOf(entry, "old", "admin@R"),
      settings: { ...settings, ...changes },
      password: newPassword,
    };
    return stepsOf({ _tag: "Update", ...write }, entry, keys, undefined).map(({ verb, words }) =>
      verb === "modprinc" ? words[0] : verb,
    );
  };

  test("disable first, then set the mark, then the password, and enable last", () => {
    expect(stepsFor({}, { enabled: false }, password)).toEqual(["-allow_tix", "setstr", "cpw", "-allow_tix"]);
    expect(stepsFor({ flags: 0x40 }, {}, password)).toEqual(["setstr", "cpw", "+allow_tix"]);
  });

  test("leave out what is already so", () => {
    expect(stepsFor({}, {})).toEqual(["setstr"]);
    expect(stepsFor({}, { enabled: false })).toEqual(["-allow_tix", "setstr"]);
    expect(stepsFor({ flags: 0x400000 }, { mark: "old" })).toEqual([]);
  });

  test("make a principal that has expired at a time which later releases must derive too", () => {
    expect(stepsOf(creation("a"), undefined, keys, "services")[0].words.join(" ")).toBe(
      "-policy services +requires_preauth -expire 1987-11-18 22:38:35 UTC -e aes256-cts-hmac-sha1-96:normal -pw secret a@R",
    );
    expect(
      new Set([unfinishedExpiry(keys, "a"), unfinishedExpiry(keys, "b"), unfinishedExpiry(keysOf(2), "a")])
        .size,
    ).toBe(3);
  });
});

describe("a batch", () => {
  /** A kadmin that gives these answers, by `VERB NAME`, and for any other write that of success. */
  const scripted = (answers: Record<string, string[]>) => {
    const rounds: string[] = [];
    const session: Session = {
      peers: { admin: "admin@R", adminServer: "kdc", kdcs: ["kdc"] },
      run: (_, commands: any[]) =>
        Effect.sync(() => {
          const labels = commands.map(
            ({ verb, words }) => `${verb} ${words.find((word) => word.endsWith("@R"))[0]}`,
          );
          if (labels.length > 0) rounds.push(labels.join(", "));
          return labels.map((label, at) => answers[label]?.shift() ?? commands[at].success);
        }),
    };
    const write = makeWrite(session, keys, undefined);
    return {
      rounds,
      write: async (...writes: AccountWrite[]) => Object.fromEntries(await Effect.runPromise(write(writes))),
    };
  };
  const ABSENT = 'get_principal: Principal does not exist while retrieving "a@R".';

  test("takes one round trip for each step, and a name stops at its first failure", async () => {
    const { rounds, write } = scripted({
      "addprinc b": ['add_principal: Principal or policy already exists while creating "b@R".'],
      "setstr c": ["something unforeseen"],
      "getprinc a": [terse({})],
      "getprinc b": [terse({})],
      "getprinc c": [terse({ expires: unfinishedExpiry(keys, "c") })],
      "getstrs b": ["(No string attributes.)"],
      "getstrs c": ["(No string attributes.)"],
    });
    expect(await write(creation("a"), creation("b"), creation("c"))).toMatchObject({
      a: { result: { _tag: "Written" } },
      b: { result: { _tag: "Conflict" }, reading: { _tag: "Found" } },
      c: { result: { message: "the KDC says: something unforeseen" }, reading: { _tag: "Absent" } },
    });
    expect(rounds).toEqual([
      "addprinc a, addprinc b, addprinc c",
      "setstr a, setstr c",
      "modprinc a",
      "getprinc a, getprinc b, getprinc c",
      "getstrs b, getstrs c",
    ]);
  });

  test.for([
    [[[1, 1, 17, 0]], "made aes128-cts-hmac-sha1-96 in place of aes256-cts-hmac-sha1-96"],
    [[[2, 1, 18, 4]], "made aes256-cts-hmac-sha1-96 with another salt"],
  ] as [number[][], string][])(
    "removes a new principal that got the keys %j, and does not make it again",
    async ([made, words]) => {
      const { rounds, write } = scripted({ "getprinc a": [terse({ keys: made }), ABSENT, ABSENT] });
      const outcome = { result: { message: expect.stringContaining(words) }, reading: { _tag: "Absent" } };
      expect([await write(creation("a")), await write(creation("a"))]).toMatchObject([
        { a: outcome },
        { a: outcome },
      ]);
      expect(rounds.slice(3)).toEqual(["getprinc a", "delprinc a", "getprinc a", "getprinc a"]);
    },
  );

  test("refuses a password that became other keys", async () => {
    const { write } = scripted({
      "getprinc a": [terse({}), terse({ version: 2, keys: [[1, 2, 17, 0]] })],
      "getstrs a": ["krb-operator/mark: old"],
    });
    const before = accountOf(parseEntry(terse({}))!, "old", "admin@R");
    expect(await write({ _tag: "Update", name: "a", before, settings, password })).toMatchObject({
      a: { result: { reason: "KdcRefused" }, reading: { account: { version: 2 } } },
    });
  });
});

test("the administrator asks the primary first, and names none to try a wrong password again at", () => {
  const mit = { adminServer: "Primary.example:749", adminPrincipal: "admin" };
  const text = adminKrb5Conf({ realm: "R", kdcs: ["replica.example", "primary.example:88"], mit });
  expect(text.slice(text.indexOf("R = {"))).toBe(
    "R = {\n    kdc = primary.example:88\n    kdc = replica.example\n    admin_server = Primary.example:749\n  }\n",
  );
});
