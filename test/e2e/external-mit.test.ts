import { Effect, Redacted } from "effect";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { AccountWrite } from "../../src/backends/external/admin-client.ts";
import { keyFromPassword } from "../../src/kerberos/keys.ts";
import { backendContract } from "../contract/backend.ts";
import { killContract } from "../contract/kill.ts";
import {
  creation,
  failureOf,
  type MitClientPod,
  mitClientPod,
  type MitConnection,
  PASSWORD,
} from "./support/mit-client.ts";
import { DICTIONARY_WORD, type MitSite, SITE_ACL, startMitSite } from "./support/mit-site.ts";

/** The rights and restrictions for names with this first component. */
const LINES = {
  "no-modify": "adci",
  "no-password": "admi",
  "no-service": "admci -allow_svr",
  "no-disabling": "admci +allow_tix",
  limited: "admci -expire 30d -pwexpire 30d -maxlife 1h +requires_preauth -policy default",
};

let site: MitSite;
let pod: MitClientPod;
beforeAll(async () => {
  site = await startMitSite();
  const lines = Object.entries(LINES).map(
    ([first, line]) => `${site.account} ${line.replace(/^\w+/, `$& ${first}/*`)}`,
  );
  await site.local("addpol -allowedkeysalts aes256-cts:normal services", "addpol other");
  await site.setAcl([...lines, ...SITE_ACL, "k8s/other admci *@SITE.EXAMPLE", "k8s/all admci"]);
  pod = await mitClientPod(site);
});
afterAll(() => pod?.dispose());

backendContract("an external MIT KDC", async () => pod.testKdc);
killContract("an external MIT KDC", async () => pod.testKdc);

let kadmin: MitConnection;
const connected = (title: string, tests: () => void) =>
  describe(title, () => {
    beforeAll(async () => void (kadmin = await pod.connect()));
    tests();
  });

const WRITTEN = { result: { _tag: "Written" } };
const refused = (reason: string, words: string) => ({
  result: { _tag: "Refused", reason, message: expect.stringContaining(words) },
});
const create = async (...args: Parameters<typeof creation>) => (await kadmin.write(creation(...args)))[0];

async function update(name: string, settings: object, password?: string, types = [18]) {
  const { account: before } = (await kadmin.read(name)) as any;
  const write: AccountWrite = {
    _tag: "Update",
    name,
    before,
    settings: { ...before, ...settings },
    password: password === undefined ? undefined : { password: Redacted.make(password), types },
  };
  return (await kadmin.write(write))[0];
}

/** The commands that changed, or tried to change, something in the KDC. */
async function writesOf(action: () => Promise<unknown>) {
  kadmin.sent.verbs.length = 0;
  await action();
  return kadmin.sent.verbs.filter((verb) => !verb.startsWith("get"));
}

connected("a principal", () => {
  test("gets its flags, one key, the default policy and no expiry, for four commands", async () => {
    expect(await create("flags", { service: false, pac: false })).toMatchObject({
      ...WRITTEN,
      reading: { account: { enabled: true, service: false, pac: false, version: 1, mark: "a mark" } },
    });
    expect(kadmin.sent).toEqual({ verbs: ["addprinc", "setstr", "modprinc", "getprinc"], throttled: 4 });
    const text = await site.local("getprinc flags");
    expect(text).toMatch(
      /Expiration date: \[never\].*Password expiration date: \[never\].*Number of keys: 1\n/s,
    );
    expect(text).toContain(
      "Attributes: REQUIRES_PRE_AUTH DISALLOW_SVR NO_AUTH_DATA_REQUIRED\nPolicy: default",
    );
  });

  test.for([
    '-pw "Quoted" ""twice"" 1',
    "!Leading bang; $(id) 1",
    ' Spaces \\ and \\" backslashes 1\\',
    "Pässwörd-日本語-🔑-1 ",
    `Longest-1${'"'.repeat(503)}`,
  ])("logs in with the password %#, as typed and by a derived key", async (password) => {
    const name = `typed/length-${password.length}`;
    expect(await create(name, {}, password)).toMatchObject(WRITTEN);
    const key = keyFromPassword({
      realm: site.realm,
      name,
      password: Redacted.make(password),
      type: 18,
      version: 1,
    });
    expect([
      await pod.testKdc.logsInByPassword(name, password),
      await pod.testKdc.logsIn(name, [key]),
    ]).toEqual([true, true]);
  });

  test("is not touched when a later step, or its name, cannot be sent", async () => {
    await create("unsent");
    const sent = await writesOf(async () => {
      expect(await update("unsent", { mark: "next" }, "Line-one-1\n!id")).toMatchObject(
        refused("KdcRefused", "control character"),
      );
      expect(await create("long", { mark: "x".repeat(8000) })).toMatchObject(
        refused("KdcRefused", "longer than 8000 bytes"),
      );
      expect(await create("\\K/M")).toMatchObject(refused("KdcRefused", "its name has"));
    });
    expect(sent).toEqual([]);
  });

  test("of someone else's is read rightly when an attribute looks like kadmin's prompt", async () => {
    await site.add("prompt", PASSWORD);
    await site.local(
      'setstr prompt note "kadmin:  get_strings: Principal does not exist while x"',
      'setstr prompt krb-operator/mark "theirs"',
    );
    const readings = await Effect.runPromise(kadmin.client.read(["prompt", "absent", "flags"]));
    expect(Object.fromEntries(readings)).toMatchObject({
      prompt: { account: { mark: "theirs" } },
      absent: { _tag: "Absent" },
      flags: { account: { mark: "a mark" } },
    });
  });

  test("reads the same after a login, and as expiring after such an edit, which an update lifts", async () => {
    const { reading } = await create("edited-dates");
    await pod.testKdc.logsInByPassword("edited-dates", "Wrong-password-1");
    expect(await kadmin.read("edited-dates")).toEqual(reading);
    await site.local("modprinc -expire tomorrow +needchange edited-dates");
    expect(await kadmin.read("edited-dates")).toMatchObject({
      account: { tickets: { expiresAt: expect.any(Number) }, passwordExpires: true },
    });
    const { tickets } = reading.account;
    expect(await update("edited-dates", { tickets })).toEqual({ ...WRITTEN, reading });

    await site.local("modprinc -expire tomorrow edited-dates");
    await update("edited-dates", { enabled: false });
    expect(await pod.testKdc.logsInByPassword("edited-dates", PASSWORD)).toBe(false);
  });
});

connected("the password policy", () => {
  test.for([
    ["short", "Short-1", "Password is too short"],
    ["classes", "onlylowercaseletters", "Password does not contain enough character classes"],
    ["dictionary", DICTIONARY_WORD, "Password is in the password dictionary"],
  ])("refuses a new principal for its %s rule, in the KDC's words alone", async ([name, password, words]) => {
    expect(await create(name, {}, password)).toEqual({
      result: { _tag: "Refused", reason: "KdcRefused", message: `the KDC says: ${words}` },
      reading: { _tag: "Absent" },
    });
    expect(await site.entry(name)).toBeUndefined();
  });

  test("binds us by its history, but not by its minimum or maximum life", async () => {
    await create("history");
    expect(await update("history", {}, "The-second-one-2")).toMatchObject(WRITTEN);
    expect(await site.local("getprinc history")).toMatch(
      /Password expiration date: \[never\].*Number of keys: 1\n/s,
    );
    expect(await update("history", {}, PASSWORD)).toMatchObject(
      refused("KdcRefused", "Cannot reuse password"),
    );
    expect(await pod.testKdc.logsInByPassword("history", "The-second-one-2")).toBe(true);
  });

  test("is mit.policy if that is set, and may refuse a type of key", async () => {
    kadmin = await pod.connect({ mit: { ...site.spec.mit, policy: "services" } });
    await create("named");
    expect(await site.local("getprinc named")).toContain("Policy: services");
    expect(await update("named", {}, "The-second-one-2", [17])).toMatchObject(
      refused("KdcRefused", "Invalid key/salt tuples"),
    );
  });

  const connectAs = async (adminPrincipal: string, policy?: string) => {
    await site.local(`addprinc -policy other -pw ${PASSWORD} ${adminPrincipal}`);
    kadmin = await pod.connect({
      mit: { ...site.spec.mit, adminPrincipal, policy },
      credentials: { password: Redacted.make(PASSWORD) },
    });
  };

  test("is none, and not default, for an administrator who may not read that", async () => {
    await connectAs("k8s/other");
    await create("no-policy");
    expect(await site.local("getprinc no-policy")).toContain("Policy: [none]");
  });

  test("that the KDC says it lacks is given to no principal, until it is made", async () => {
    await connectAs("k8s/all", "later");
    expect(await create("waits")).toMatchObject(refused("KdcRefused", "no password policy called later"));
    expect(await site.entry("waits")).toBeUndefined();
    await site.local("addpol later");
    expect(await create("waits")).toMatchObject(WRITTEN);
  });
});

connected("the ACL", () => {
  test("hides a name outside it, which reads as refused with the line to ask for", async () => {
    expect(await kadmin.read("a/b/c")).toMatchObject(
      refused("KdcAccessDenied", "kadm5.acl: k8s/operator@SITE.EXAMPLE admci a/b/c@SITE.EXAMPLE").result,
    );
  });

  test("without m leaves a new principal that cannot log in, and it is not made over and over", async () => {
    const denied = { ...refused("KdcAccessDenied", "``modify'' privilege"), reading: { _tag: "Absent" } };
    const attempt = async () => expect(await create("no-modify/a")).toMatchObject(denied);
    expect([await writesOf(attempt), await writesOf(attempt)]).toEqual([["addprinc", "setstr"], []]);
    expect(await pod.testKdc.logsInByPassword("no-modify/a", PASSWORD)).toBe(false);
  });

  test("without c refuses a password once, and still lets the principal be disabled", async () => {
    await create("no-password/a");
    const attempt = (mark: string) => async () =>
      expect(await update("no-password/a", { mark }, "The-second-one-2")).toMatchObject(
        refused("KdcAccessDenied", "``change-password'' privilege"),
      );
    expect([await writesOf(attempt("1")), await writesOf(attempt("2"))]).toEqual([["setstr", "cpw"], []]);
    await update("no-password/a", { enabled: false }, "The-second-one-2");
    expect((await site.entry("no-password/a"))!.enabled).toBe(false);
  });

  test("that overrides a flag is reported, is not fought, and does not stop a revocation", async () => {
    const overridden = refused("KdcRefused", "accepts +allow_svr but does not apply it");
    expect(await create("no-service/a")).toMatchObject(overridden);
    const again = async () =>
      expect(await update("no-service/a", { service: true })).toMatchObject(overridden);
    expect(await writesOf(again)).toEqual([]);
    expect(await update("no-service/a", { service: false, mark: "fits" })).toMatchObject(WRITTEN);
    await update("no-service/a", { service: true, enabled: false });
    expect((await site.entry("no-service/a"))!.enabled).toBe(false);
  });

  test("that forbids disabling is reported", async () => {
    await create("no-disabling/a");
    const attempt = async () =>
      expect(await update("no-disabling/a", { enabled: false })).toMatchObject(
        refused("KdcRefused", "accepts -allow_tix but"),
      );
    expect([await writesOf(attempt), await writesOf(attempt)]).toEqual([["modprinc"], []]);
  });

  test("with limits on lives lowers an entry's own, and refuses a later expiry once", async () => {
    const tickets = (more: object) => ({ tickets: { maxRenewableLifetime: 60_000, ...more } });
    await create("limited/b");
    expect([
      await update("limited/b", tickets({ maxLifetime: 7_200_000 })),
      await update("limited/b", tickets({ maxLifetime: 60_000 })),
      await update("limited/b", { enabled: false }),
    ]).toMatchObject(
      [3_600_000, 60_000, 60_000].map((maxLifetime) => ({
        ...WRITTEN,
        reading: { account: tickets({ maxLifetime }) },
      })),
    );
    const late = () => update("limited/b", tickets({ expiresAt: Date.UTC(2099, 0) }));
    expect(
      await writesOf(async () => expect((await late()).result.message).toContain("-expire 2099-01-01")),
    ).toContain("modprinc");
    expect(await writesOf(late)).toEqual([]);
  });

  test("with limits on lives and a forced policy gives principals that never expire", async () => {
    expect([
      await create("limited/a"),
      await update("limited/a", { enabled: false }),
      await update("limited/a", { enabled: true }, "The-second-one-2"),
    ]).toMatchObject([WRITTEN, WRITTEN, WRITTEN]);
    expect(await site.local("getprinc limited/a")).toMatch(
      /Expiration date: \[never\].*Password expiration date: \[never\]\nMaximum ticket life: 0 days 01:00:00/s,
    );
  });
});

describe("two clusters with one administrator", () => {
  let other: MitClientPod;
  beforeAll(async () => void (other = await mitClientPod(site, "other")));
  afterAll(() => other?.dispose());

  test("leave each other's unfinished principal alone, which logs in for neither", async () => {
    const dying = await pod.connect();
    dying.killAfter(1);
    await failureOf(dying.client.write([creation("unfinished")]));
    const before = await site.local("getprinc unfinished", "getstrs unfinished");

    const [theirs] = await (await other.connect()).write(creation("unfinished", { mark: "theirs" }));
    expect(theirs).toMatchObject({ result: { _tag: "Conflict" }, reading: { _tag: "Found" } });
    expect(await site.local("getprinc unfinished", "getstrs unfinished")).toBe(before);
    expect(await pod.testKdc.logsInByPassword("unfinished", PASSWORD)).toBe(false);

    kadmin = await pod.connect();
    expect(await create("unfinished")).toMatchObject({ ...WRITTEN, reading: { account: { version: 1 } } });
  });

  test("that race for the same names each get those whose mark and key are theirs, and no name goes to both", async () => {
    const names = Array.from({ length: 30 }, (_, at) => `raced/${at}`);
    const connections = await Promise.all([pod.connect(), other.connect()]);
    const passwordOf = (side: number) => `The-password-of-${side}`;
    const outcomes = await Promise.all(
      connections.map(({ write }, side) =>
        write(...names.map((name) => creation(name, { mark: `${side}` }, passwordOf(side)))),
      ),
    );
    for (const [at, name] of names.entries()) {
      const results = outcomes.map((ofSide) => ofSide[at].result._tag);
      expect(results.toSorted()).toEqual(["Conflict", "Written"]);
      const winner = results.indexOf("Written");
      expect(await connections[0].read(name)).toMatchObject({
        account: { mark: `${winner}`, version: 1, enabled: true },
      });
      if (at % 10 === 0) expect(await pod.testKdc.logsInByPassword(name, passwordOf(winner))).toBe(true);
    }
  });
});
