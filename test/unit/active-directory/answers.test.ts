// Answers that the Samba of the end-to-end tests does not give.
import { Effect, Either } from "effect";
import {
  ConstraintViolationError,
  type Entry,
  InvalidCredentialsError,
  StrongAuthRequiredError,
} from "ldapts";
import { expect, test } from "vitest";
import { resultOf } from "../../../src/backends/active-directory/accounts.ts";
import type { Connection } from "../../../src/backends/active-directory/connection.ts";
import { rootProblem } from "../../../src/backends/active-directory/domain.ts";
import { bindError, refusalOf } from "../../../src/backends/active-directory/errors.ts";
import { findHolders } from "../../../src/backends/active-directory/holders.ts";
import { termsOf } from "../../../src/backends/active-directory/names.ts";
import { readingOf } from "../../../src/backends/active-directory/ownership.ts";
import { accountOf } from "../../../src/backends/active-directory/reading.ts";
import { domain } from "./fixtures.ts";

const URL = "ldaps://dc1.corp.example";

test.for([
  ["52e", "is wrong", true],
  ["525", "no such account", true],
  ["999", "is wrong", true],
  ["532", "has expired", false],
  ["775", "locked out", false],
] as const)("a bind that fails with data %s says %j", ([code, words, wrongCredentials]) => {
  const said = `80090308: LdapErr: DSID-0C09044E, comment: AcceptSecurityContext error, data ${code}, v4563`;
  const error = bindError(URL, "svc", new InvalidCredentialsError(`${said}\0`));
  expect(error).toMatchObject({ reason: "KdcAccessDenied", wrongCredentials });
  expect(error.message).toContain(words);
  expect(error.message).toContain(`${said} (LDAP result 49).`);
});

test("a bind that is refused for another cause is no wrong password", () => {
  expect(bindError(URL, "svc", new StrongAuthRequiredError("00002028")).wrongCredentials).toBe(false);
});

test.for([
  ["000021C7", "PrincipalTaken"],
  ["000021C8", "PrincipalTaken"],
  ["0000052D", "KdcRefused"],
])("the refusal %s is %s", ([code, reason]) => {
  const message = `${code}: AtrErr: DSID-03200BBA, #1: 0: problem 1005 (LDAP result 19)`;
  const error = new ConstraintViolationError(`${code}: AtrErr: DSID-03200BBA, #1:\n\t0: problem 1005\n\0`);
  expect(refusalOf(error)).toMatchObject({ reason, message: expect.stringContaining(message) });
});

test.for([
  [{}, undefined],
  [{ currentTime: "20260101120459.0Z" }, undefined],
  [{ currentTime: "20260101120601.0Z" }, /ClockSkew.*6 minutes ahead/],
  [{ currentTime: "20260101115400.0Z" }, /ClockSkew.*6 minutes behind/],
  [{ supportedCapabilities: ["1.2.840.113556.1.4.800", "1.2.840.113556.1.4.1920"] }, /KdcRefused.*read-only/],
  [{ defaultNamingContext: "DC=eu,DC=corp,DC=example" }, /KdcRefused.*EU.CORP.EXAMPLE/],
  [{ defaultNamingContext: [] }, /KdcRefused.*not a domain controller/],
] as Array<[Partial<Entry>, RegExp?]>)("a root DSE with %j", ([values, expected]) => {
  const root = { dn: "", defaultNamingContext: domain.base, currentTime: "20260101120000.0Z", ...values };
  const problem = rootProblem(URL, root as Entry, domain.realm, Date.parse("2026-01-01T12:00:00Z"));
  expect(problem && `${problem.reason} ${problem.message}`).toEqual(
    expected && expect.stringMatching(expected),
  );
});

test("an account that the server matches without regard to accents has that name, and no other", async () => {
  const rene = { dn: `CN=René,CN=Users,${domain.base}`, sAMAccountName: "rené" };
  const search = async (_base: string, { filter }) => ({
    searchEntries: [
      { dn: domain.unit.dn },
      ...(filter.filters.some(({ value }) => value === "rene") ? [rene] : []),
    ],
  });
  const connection: Connection = {
    url: URL,
    send: (operation) => Effect.promise(() => operation({ search } as any).then(Either.right)),
  };
  const names = ["alice", "rene", "HTTP/web"];
  const terms = names.flatMap((name) => termsOf(name, domain));
  const holders = await Effect.runPromise(findHolders(connection, domain, terms));
  expect(names.map((name) => readingOf(name, holders, domain)._tag)).toEqual(["Absent", "Found", "Absent"]);
});

test("a write that the server does not keep is refused, so that it is not repeated at once", () => {
  const entry = {
    dn: "",
    objectGUID: Buffer.alloc(16),
    adminDisplayName: "enabled=true service=true types=24",
    userPrincipalName: "alice@CORP.EXAMPLE",
    "msDS-SupportedEncryptionTypes": "24",
  };
  const resultWith = (userAccountControl: string) => {
    const account = accountOf("alice", { ...entry, userAccountControl }, domain);
    const settings = { enabled: true, service: true, mark: "mark" };
    const write = { _tag: "Update", name: "alice", before: account, settings } as const;
    return resultOf(write, { _tag: "Written" }, { _tag: "Found", account });
  };
  expect(resultWith("66048")).toEqual({ _tag: "Written" });
  expect(resultWith("512")).toMatchObject({
    reason: "KdcRefused",
    message: expect.stringContaining("userAccountControl"),
  });
});
