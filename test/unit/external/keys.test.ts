import { Redacted } from "effect";
import { describe, expect, test } from "vitest";
import { stateOf, toPrincipal } from "../../../src/lifecycle/state.ts";
import { EXTERNAL_KINDS, startExternal } from "../support/external.ts";
import { MemoryExternalKdc } from "../support/memory-external-kdc.ts";
import { RESYNC } from "../support/operator.ts";

const SLOW = { rotation: { propagationDelay: "1m" } };
const AT_ONCE = { rotation: { propagationDelay: "0s" } };
const withPassword = (value: string, more: object = {}) => [{ name: "svc", password: { value }, ...more }];

test("on an MIT KDC a rotation goes to the other type and back, and each keytab logs in on both sides of its switch", async () => {
  const { ask, annotate, advance, keysIn, keytab, kdc, status, data } = await startExternal("mit");
  await ask("team/app", ["svc"], SLOW);
  await annotate("team/app", "rotate", "1");
  for (const expected of [
    ["2/17", "2/18", "1/18"],
    ["3/18", "3/17", "2/17", "1/18"],
  ]) {
    const mounted = keytab("team/app", "svc");
    expect([
      keysIn("team/app", "svc"),
      status("team/app").rotation.phase,
      kdc.logsIn("svc", mounted),
    ]).toEqual([expected, "Staged", true]);
    expect(data("team/app")).not.toHaveProperty(["krb5.keytab.next"]);
    await advance("61 seconds");
    expect(kdc.logsIn("svc", mounted)).toBe(true);
  }
  expect([keysIn("team/app", "svc"), status("team/app").rotation.phase]).toEqual([
    ["3/18", "2/17", "1/18"],
    "Idle",
  ]);
});

test("in Active Directory a rotation publishes the old key above the new, and a second keytab for after the switch", async () => {
  const { ask, annotate, advance, keysIn, keytab, kdc, data } = await startExternal("activeDirectory");
  await ask("team/app", ["svc"], SLOW);
  await annotate("team/app", "rotate", "1");
  expect(keysIn("team/app", "svc")).toEqual(["3/18", "3/17", "2/18", "2/17", "1/18", "1/17"]);
  const mounted = [keytab("team/app", "svc"), keytab("team/app", "svc", "krb5.keytab.next")];
  expect(mounted.map((keys) => kdc.logsIn("svc", keys))).toEqual([true, false]);
  await advance("61 seconds");
  expect(mounted.map((keys) => kdc.logsIn("svc", keys))).toEqual([false, true]);
  expect(keytab("team/app", "svc")).toEqual(mounted[1]);
  expect(data("team/app")).not.toHaveProperty(["krb5.keytab.next"]);
});

test("in Active Directory the warning for an edit by hand names the attribute", async () => {
  const { ask, advance, kdc, events } = await startExternal("activeDirectory");
  await ask("team/app", ["svc"]);
  kdc.edit("svc", { passwordExpires: true, edits: ["userPrincipalName"] });
  await advance(RESYNC);
  expect(events.find(({ reason }) => reason === "HandEditUndone")!.message).toContain(
    "had userPrincipalName changed by hand",
  );
});

describe.for(EXTERNAL_KINDS)("in a KDC of the kind %s", (kind) => {
  test("a deleted Secret comes back with its old, active and staged keys after a restart", async () => {
    const realm = await startExternal(kind);
    const list = (password: string) => ["svc", { name: "static", password: { value: password } }];
    await realm.ask("team/app", list("first"), AT_ONCE);
    await realm.annotate("team/app", "rotate", "1");
    await realm.ask("team/app", list("second"), SLOW);
    await realm.annotate("team/app", "rotate", "2");
    const published = realm.data("team/app");
    expect(realm.keysIn("team/app", "static")).toContain("1/18");
    const { data } = await realm.restart((next) => next.remove("Secret", "team/app"));
    expect(data("team/app")).toEqual(published);
  });

  test("a generated password has all four classes, and no mark has a password or a key as it is", async () => {
    const { ask, data, kdc, keytab } = await startExternal(kind);
    await ask("team/app", [{ name: "svc", secret: { type: "KeytabAndPassword" } }]);
    const password = atob(data("team/app").svc);
    for (const pattern of [/[a-z]/, /[A-Z]/, /\d/, /[^\w]/]) expect(password).toMatch(pattern);
    const { mark } = kdc.entries.get("svc")!.attributes;
    expect(mark).toMatch(/^krb-operator\/1 [0-9a-f]{16} team [-\w]+$/);
    const key = Redacted.value(keytab("team/app", "svc")[0].value);
    for (const text of [password, key.toString("base64")])
      expect(Buffer.from(mark.split(" ")[3], "base64url").includes(text)).toBe(false);
  });

  test("a password that the policy refuses leaves the old one working, and a later one by hand is not taken for it", async () => {
    const { ask, status, data, kdc, advance, logsIn, version } = await startExternal(kind);
    kdc.weak = (password) => password === "weak";
    await ask("team/app", withPassword("strong"));
    const published = data("team/app");
    await ask("team/app", withPassword("weak"));
    expect(status("team/app").problems).toMatchObject([
      { reason: "KdcRefused", message: expect.stringContaining("too short") },
    ]);
    kdc.setPassword("svc", "by hand");
    await advance("61 seconds");
    expect([status("team/app").processed, data("team/app")]).toEqual([false, published]);
    await ask("team/app", withPassword("stronger"));
    expect([logsIn("team/app", "svc"), version("svc")]).toEqual([true, 3]);
  });

  test("a refused password does not stop a principal from being disabled", async () => {
    const { ask, kdc } = await startExternal(kind);
    kdc.weak = (password) => password === "weak";
    await ask("team/app", withPassword("strong"));
    await ask("team/app", withPassword("weak", { disabled: true }));
    expect(kdc.entries.get("svc")!.enabled).toBe(false);
  });

  test("a password set by hand is replaced with a warning, and never published while the object is suspended", async () => {
    const { ask, data, kdc, advance, logsIn, events } = await startExternal(kind);
    await ask("team/app", ["svc"]);
    await ask("team/app", ["svc"], { suspend: true });
    const published = data("team/app");
    kdc.setPassword("svc", "by hand");
    await advance("61 seconds");
    expect(data("team/app")).toEqual(published);
    await ask("team/app", ["svc"]);
    expect([logsIn("team/app", "svc"), kdc.logsInByPassword("svc", "by hand")]).toEqual([true, false]);
    expect(events).toContainEqual(
      expect.objectContaining({
        reason: "HandEditUndone",
        message: expect.stringContaining("keys changed by hand"),
      }),
    );
  });

  test("a KDC that goes back to before a rekey gets the later password again, once", async () => {
    const { ask, annotate, keytab, kdc, advance } = await startExternal(kind);
    await ask("team/app", ["svc"]);
    const [leaked, backup] = [keytab("team/app", "svc"), kdc.entries.get("svc")!];
    for (const text of ["1", "2"]) await annotate("team/app", "rekey", text);
    const mounted = keytab("team/app", "svc");
    kdc.entries.set("svc", backup);
    await advance("2 minutes");
    expect([
      kdc.logsIn("svc", leaked),
      kdc.logsIn("svc", mounted),
      kdc.entries.get("svc")!.keys[0].version,
    ]).toEqual([false, true, 2]);
  });

  test("a principal that vanishes in a rotation comes back with its key, and the rotation ends", async () => {
    const { ask, annotate, keytab, kdc, advance, status, logsIn } = await startExternal(kind);
    await ask("team/app", ["svc"], AT_ONCE);
    await annotate("team/app", "rotate", "1");
    await ask("team/app", ["svc"], SLOW);
    await annotate("team/app", "rotate", "2");
    const mounted = keytab("team/app", "svc");
    kdc.entries.delete("svc");
    await advance(RESYNC);
    expect([kdc.logsIn("svc", mounted), status("team/app").rotation.phase]).toEqual([true, "Staged"]);
    await advance("3 minutes");
    expect([logsIn("team/app", "svc"), status("team/app").rotation.phase]).toEqual([true, "Idle"]);
  });

  test("a KDC that starts at key version 2 gets one password, and the keytab has that version", async () => {
    const kdc = Object.assign(new MemoryExternalKdc(kind), { firstVersion: 2 });
    const { ask, keysIn, version, reason } = await startExternal(kind, {}, { kdc });
    await ask("team/app", ["svc"]);
    expect([reason("team/app"), version("svc"), keysIn("team/app", "svc")[0]]).toEqual([
      "Published",
      2,
      "2/18",
    ]);
  });

  test("a principal whose state is too long to store is still disabled, and keeps its mark", async () => {
    const { ask, server, kdc, run } = await startExternal(kind);
    await ask("team/app", ["svc"]);
    const { backend } = server.realm();
    const [before, { attributes }] = [backend.principals.get("svc")!, kdc.entries.get("svc")!];
    const state = { ...stateOf(before)!, retainedBy: Array(30).fill("x".repeat(250)) };
    const after = toPrincipal({ principal: { ...before, enabled: false }, state });
    const results = await run(backend.apply([{ _tag: "Update", before, after }]));
    expect(results.get("svc")).toMatchObject({
      _tag: "Refused",
      message: expect.stringContaining("too long"),
    });
    expect(kdc.entries.get("svc")).toMatchObject({ enabled: false, attributes });
  });
});
