import { describe, expect, test } from "vitest";
import { accountOf, parseEntry, parseMark } from "../../../src/backends/mit/entry.ts";
import {
  isAbsent,
  loginError,
  lostConnection,
  refusalOf,
  startError,
} from "../../../src/backends/mit/failures.ts";
import { terse } from "./terse.ts";

const peers = { admin: "k8s/operator@R", adminServer: "kdc.example", kdcs: ["kdc.example"] };

describe("an entry", () => {
  test("is read as MIT 1.21 prints it", () => {
    const line =
      '"a@R"\t478760767\t1798560392\t0\t86400\t"k8s/operator@R"\t1798560392\t4224\t1\t1\t"default"\t604800\t0\t0\t0\t1\t1\t1\t18\t0';
    expect(parseEntry(line)).toEqual({
      changedBy: "k8s/operator@R",
      expires: 478760767,
      passwordExpires: 0,
      maxLife: 86400,
      maxRenewableLife: 604800,
      flags: 4224,
      version: 1,
      keys: [{ type: 18, hasDefaultSalt: true }],
    });
  });

  test("has only the keys of its version, and may have none", () => {
    const keys = [
      [2, 3, 17, 4],
      [2, 3, 18, 0],
      [1, 2, 20, 0],
    ];
    expect(parseEntry(terse({ version: 3, keys }))!.keys).toEqual([
      { type: 17, hasDefaultSalt: false },
      { type: 18, hasDefaultSalt: true },
    ]);
    expect(parseEntry(terse({ version: 0, keys: [] }))!.keys).toEqual([]);
  });

  test.for(["", "usage: get_principal [-terse] principal", terse({}).slice(0, -2), terse({ flags: NaN })])(
    "is not found in %j",
    (answer) => expect([parseEntry(answer), isAbsent(answer)]).toEqual([undefined, false]),
  );

  test.for([
    [{}, { enabled: true, service: true, pac: true, passwordExpires: false }],
    [{ flags: 0x40 }, { enabled: false }],
    [{ expires: 4e9 }, { tickets: { expiresAt: 4e12 } }],
    [{ expires: 4e9 - 2 ** 32 }, { tickets: { expiresAt: 4e12 } }],
    [{ flags: 0x100002 }, { tickets: { notForwardable: true, okAsDelegate: true } }],
    [{ flags: 0x1000 }, { service: false }],
    [{ flags: 0x400000 }, { pac: false }],
    [{ flags: 0x200 }, { passwordExpires: true }],
    [{ passwordExpires: 4e9 }, { passwordExpires: true }],
  ])("with %j is an account with %j", ([fields, account]) =>
    expect(accountOf(parseEntry(terse(fields))!, undefined, "k8s/operator@R")).toMatchObject(account),
  );

  test("has a mark only under the attribute's exact name", () => {
    expect(parseMark("note: x\nkrb-operator/mark: a: b\nlast: y")).toBe("a: b");
    for (const answer of [
      "(No string attributes.)",
      "old-krb-operator/mark: a",
      "note: krb-operator/mark: a",
    ])
      expect(parseMark(answer)).toBeUndefined();
  });
});

describe("a failure", () => {
  test("of the database refuses one name, and is no absence", () => {
    const answer = 'get_principal: Insufficient access to lock database while retrieving "a@R".';
    expect([isAbsent(answer), lostConnection(answer, peers), refusalOf(answer, "a@R", peers)]).toEqual([
      false,
      undefined,
      {
        _tag: "Refused",
        reason: "KdcRefused",
        message: "the KDC says: Insufficient access to lock database",
      },
    ]);
  });

  test.for(["Communication failure with server", "GSS-API (or Kerberos) error"])(
    "with %s ends the session",
    (words) => {
      const answer = `No policy specified for a@R; defaulting to no policy\nadd_principal: ${words} while creating "a@R".`;
      expect(lostConnection(answer, peers)).toMatchObject({
        reason: "KdcUnreachable",
        message: expect.stringContaining(words),
      });
    },
  );

  test.for([
    [
      "1 Password for k8s/operator@R:  kinit: Password incorrect while getting initial credentials",
      "KdcAccessDenied",
      true,
    ],
    [
      "1 kinit: Client's credentials have been revoked while getting initial credentials",
      "KdcAccessDenied",
      false,
    ],
    ["1 kinit: Clock skew too great while getting initial credentials", "ClockSkew", false],
    [
      "1 kinit: KDC has no support for encryption type while getting initial credentials",
      "KdcRefused",
      false,
    ],
    ["1 kinit: Server not found in Kerberos database while getting initial credentials", "KdcRefused", false],
    ["124 ", "KdcUnreachable", false],
  ] as const)("of the login with %j is %s", ([answer, reason, wrongCredentials]) => {
    const error = loginError(answer, peers)!;
    expect(error).toMatchObject({ reason, wrongCredentials });
    expect(error.message).not.toMatch(/Password for|kinit:/);
  });

  test("of kadmin to start is a refusal if kadmind answered", () => {
    const greeting = "Authenticating as principal k8s/operator@R with existing credentials.\n";
    const words =
      "kadmin: GSS-API (or Kerberos) error while initializing kadmin interface\nkadmin has ended\n";
    expect([startError(greeting, peers), startError(greeting + words, peers)?.reason]).toEqual([
      undefined,
      "KdcRefused",
    ]);
  });
});
