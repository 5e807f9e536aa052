import { Effect } from "effect";
import { Attribute, Change, Client } from "ldapts";
import { afterAll, describe, expect, test } from "vitest";
import { MAX_MARK_LENGTH } from "../../../src/backends/external/admin-client.ts";
import { harness } from "../../contract/harness.ts";
import { startDomain, type TestDomain } from "../active-directory/domain.ts";
import { callsOf, CONFLICT, creation, PASSWORD, WRITTEN } from "../active-directory/writes.ts";
import { DOMAIN } from "../support/samba.ts";

let domain: TestDomain;
let calls: ReturnType<typeof callsOf>;
afterAll(() => domain?.close());

const { it, decision, converge } = harness(async () => {
  domain = await startDomain();
  calls = callsOf(await domain.connect());
  return domain.testKdc();
});
const run = Effect.runPromise;

const settingsOf = async (name: string) => {
  const entry = (await domain.samba.find(name))!;
  const attributes = [
    "userPrincipalName",
    "servicePrincipalName",
    "userAccountControl",
    "msDS-SupportedEncryptionTypes",
  ];
  return {
    ...Object.fromEntries(attributes.map((attribute) => [attribute, entry[attribute]?.join()])),
    expires: !["0", "9223372036854775807"].includes(entry.accountExpires[0]),
    mustChange: entry.pwdLastSet[0] === "0",
  };
};

/** A client that runs `meanwhile` right before the operation with this number in its next call. */
async function interrupted(operation: number, meanwhile: () => Promise<unknown>) {
  let left = Infinity;
  const throttle = () => (--left === 0 ? Effect.asVoid(Effect.promise(meanwhile)) : Effect.void);
  const client = await domain.connect({ throttle });
  left = operation;
  return callsOf(client);
}

test("an account has the principal's names, AES alone and a password that does not expire", async () => {
  await converge("HTTP/plain.example");
  expect(await settingsOf("HTTP/plain.example")).toEqual({
    userPrincipalName: "HTTP/plain.example@CORP.EXAMPLE",
    servicePrincipalName: "HTTP/plain.example",
    userAccountControl: "66048",
    "msDS-SupportedEncryptionTypes": "24",
    expires: false,
    mustChange: false,
  });
});

test.for(["flags", "HTTP/flags.example"])("the flags of %s read back as they were written", async (name) => {
  expect(await calls.create(name, { enabled: false })).toEqual(WRITTEN);
  expect(await calls.account(name)).toMatchObject({ enabled: false, service: true, passwordExpires: false });
  for (const service of [false, true])
    for (const enabled of [true, false]) {
      expect(await calls.update(name, { enabled, service })).toEqual(WRITTEN);
      expect(await calls.account(name)).toMatchObject({
        enabled,
        service,
        passwordExpires: false,
        version: 1,
      });
    }
});

describe("an edit by hand", () => {
  const EDITS: Array<[label: string, values: Record<string, string | string[]>, disabled?: boolean]> = [
    ["login-name", { userPrincipalName: "other@corp.example" }],
    ["no-service-name", { servicePrincipalName: [] }],
    ["more-service-names", { servicePrincipalName: ["HTTP/more-service-names", "HTTP/extra"] }],
    ["disabled", { userAccountControl: "66050" }],
    ["password-expires", { userAccountControl: "512" }],
    ["no-preauthentication", { userAccountControl: "4260352" }],
    ["expired", { accountExpires: "130000000000000000" }],
    ["must-change", { pwdLastSet: "0" }],
    ["rc4", { "msDS-SupportedEncryptionTypes": "4" }],
    ["cleared-and-disabled", { adminDisplayName: [], userAccountControl: "66050" }],
    ["revoked-and-enabled", { userAccountControl: "66048" }, true],
    ["revoked-with-service-name", { servicePrincipalName: "HTTP/revoked-with-service-name" }, true],
  ];

  test.for(EDITS)("is undone with one write and no new key: %s", async ([label, values, disabled]) => {
    const [name, settings] = [`HTTP/${label}`, disabled ? { disabled } : {}];
    const keytab = await converge(name);
    if (disabled) await converge(name, settings);
    const before = await settingsOf(name);
    await domain.samba.edit(name, values);
    expect(await run(it.backend.refresh)).toEqual([name]);
    await converge(name, settings);
    expect([await settingsOf(name), await it.kdc.logsIn(name, keytab)]).toEqual([before, !disabled]);
  });

  test("of the login name does not spoil the salt of a password that is set in the same write", async () => {
    await converge("HTTP/salted");
    await domain.samba.edit("HTTP/salted", { userPrincipalName: "another@corp.example" });
    await run(it.backend.refresh);
    expect(await it.kdc.logsIn("HTTP/salted", await converge("HTTP/salted", { rekey: "1" }))).toBe(true);
  });

  test("that allows delegation stays, and does not hold up a revocation", async () => {
    await converge("HTTP/trusted");
    await domain.samba.edit("HTTP/trusted", { userAccountControl: `${0x90200}` });
    expect(await run(it.backend.refresh)).toEqual([]);
    await converge("HTTP/trusted", { disabled: true });
    expect(await settingsOf("HTTP/trusted")).toMatchObject({ userAccountControl: `${0x90202}` });
  });
});

test("an account that is locked out is not disabled, and is not written", async () => {
  const keytab = await converge("locked");
  for (let tries = 0; tries < 5; tries++) await it.kdc.logsInByPassword("locked", "wrong");
  expect(await it.kdc.logsIn("locked", keytab)).toBe(false);
  expect([await run(it.backend.refresh), (await decision("locked")).change]).toEqual([[], undefined]);
});

test("a mark of any length comes back, with at most 1,024 characters in adminDescription", async () => {
  const markOf = (length: number) => "0123456789 abcdefXYZ".repeat(400).slice(0, length);
  await calls.create("long", { mark: markOf(MAX_MARK_LENGTH) });
  expect((await calls.account("long")).mark).toBe(markOf(MAX_MARK_LENGTH));
  expect((await domain.samba.find("long"))!.adminDescription[0]).toHaveLength(1024);
  for (const length of [1024, 1025, 1023, 3000, 20]) {
    expect(await calls.update("long", { mark: markOf(length) })).toEqual(WRITTEN);
    expect((await calls.account("long")).mark).toBe(markOf(length));
  }
});

test("an account cannot write its own mark, and editing its types does not put off its revocation", async () => {
  await calls.create("self");
  const before = await calls.account("self");
  const dn = (await domain.samba.find("self"))!.dn[0];
  const client = new Client({ url: domain.url, tlsOptions: { ca: domain.samba.ca } });
  const replace = (type: string) =>
    client.modify(
      dn,
      new Change({ operation: "replace", modification: new Attribute({ type, values: ["4"] }) }),
    );
  await client.bind("self@corp.example", PASSWORD);
  for (const type of ["adminDescription", "adminDisplayName", "wbemPath"])
    await expect(replace(type), type).rejects.toMatchObject({ code: 50 });
  await replace("msDS-SupportedEncryptionTypes");
  await client.unbind();
  const settings = { enabled: false, service: true, mark: "revoked" };
  expect(await calls.write({ _tag: "Update", name: "self", before, settings })).toEqual(WRITTEN);
});

test("a mark that changes after the batch was read stops an update as a whole, and a removal", async () => {
  await calls.create("raced");
  // The first operation of an update is this test's own reading, and the next is that of the batch.
  const updating = await interrupted(3, () => calls.update("raced", { mark: "second" }));
  expect(await updating.update("raced", { enabled: false, mark: "lost" }, "Another-password-2")).toEqual(
    CONFLICT,
  );
  const before = await calls.account("raced");
  expect(before).toMatchObject({ mark: "second", enabled: true, version: 1 });

  const removing = await interrupted(2, () => calls.update("raced", { mark: "third" }));
  expect(await removing.write({ _tag: "Remove", name: "raced", before })).toEqual(CONFLICT);
  expect((await calls.account("raced")).mark).toBe("third");
});

test("a password that the policy refuses changes nothing, and the refusal has the server's words", async () => {
  const refused = {
    _tag: "Refused",
    reason: "KdcRefused",
    message: expect.stringMatching(/0000052D.*complexity/),
  };
  const results = [await calls.create("weak", {}, "onlylowercase")];
  expect(await calls.reading("weak")).toEqual({ _tag: "Absent" });
  await calls.create("weak");
  const before = await calls.account("weak");
  results.push(await calls.update("weak", { mark: "next" }, "onlylowercase"));
  expect([results, await calls.account("weak")]).toEqual([[refused, refused], before]);
  expect(JSON.stringify(results)).not.toContain("onlylowercase");
});

test("without the right to reset passwords, only a new password is denied", async () => {
  const unit = `OU=partial,${DOMAIN}`;
  await domain.samba.ldif(`dn: ${unit}\nobjectClass: organizationalUnit`);
  await domain.samba.run(
    "bash",
    "-c",
    'bash <(sed "s/;CR;/;RP;/" /usr/local/bin/delegate.sh) krb-operator "$0"',
    unit,
  );
  const partial = callsOf(await domain.connect({ unit }));
  await partial.create("denied");
  expect(await partial.update("denied", {}, "Another-password-2")).toMatchObject({
    reason: "KdcAccessDenied",
    message: expect.stringContaining("delegation"),
  });
  expect(await partial.update("denied", { enabled: false })).toEqual(WRITTEN);
});

test("a unit with special characters works in any spelling, and a renamed one is an error", async () => {
  const unit = `OU=R\\+D\\, Zürich (k8s*) \\#1,${DOMAIN}`;
  await domain.samba.ldif(`dn: ${unit}\nobjectClass: organizationalUnit`);
  await domain.samba.run("delegate.sh", "krb-operator", unit);
  const client = await domain.connect({ unit: "ou=r\\2Bd\\2C Zürich (K8S*) \\231, dc=CORP, dc=example" });
  const special = callsOf(client);
  expect([await special.create("HTTP/a+b"), await special.update("HTTP/a+b", { mark: "next" })]).toEqual([
    WRITTEN,
    WRITTEN,
  ]);
  expect((await calls.account("HTTP/a+b")).mark, "as seen from another unit").toBeUndefined();

  await domain.samba.run("ldbrename", "-H", "/srv/samba/private/sam.ldb", unit, `OU=renamed,${DOMAIN}`);
  expect((await run(Effect.flip(client.read(["HTTP/a+b"])))).message).toContain("moved or renamed");
});

test("a batch takes one operation for each account and two searches, and a reading of 100 names one", async () => {
  let operations = 0;
  const client = await domain.connect({ throttle: (count) => Effect.sync(() => void (operations += count)) });
  const counted = async (call) => ((operations = 0), await run(call), operations);
  const names = Array.from({ length: 100 }, (_, at) => `HTTP/batch-${at}.example`);
  expect([
    await counted(client.write(names.slice(0, 20).map((name) => creation(name)))),
    await counted(client.read(names)),
    await counted(client.read([])),
  ]).toEqual([22, 1, 1]);
});
