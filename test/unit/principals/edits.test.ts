import { expect, test } from "vitest";
import { condition } from "../../e2e/support/invariants.ts";
import { REVOKED } from "../../e2e/support/kinit.ts";
import { principals, secretText } from "../../e2e/support/manifests.ts";
import { MemoryKdc } from "../support/memory-kdc.ts";
import { clientOf, startWorkbench } from "../support/workbench.ts";

const keytab = (stored: any) => stored.data["krb5.keytab"];

test("a neighbour, a label, a keytab key or a Secret's name changes no key", async () => {
  const { ns, client } = await startWorkbench();
  const first = await ns.publish("steady", ["steady"]);
  await ns.patch("Principals", "steady", { metadata: { labels: { any: "thing" } } });
  const grown = await ns.publish("steady", ["steady", { name: "added", keytab: "other.keytab" }]);
  expect(keytab(grown)).toBe(keytab(first));
  expect(ns.status("steady")).toMatchObject({ totalPrincipalCount: 2, lastPrincipalCount: 1 });

  expect(
    await ns.publish("steady", [{ name: "steady", keytab: "k", secret: { name: "moved" } }]),
  ).toBeUndefined();
  expect(ns.get("Secret", "moved").data).toEqual({ k: keytab(first), "krb5.conf": first.data["krb5.conf"] });
  client.login(first, "steady");
});

test("a removed entry is revoked, and comes back with its keys, also in another object", async () => {
  const { ns, client } = await startWorkbench();
  const first = await ns.publish("leaver", ["leaver"]);
  await ns.publish("leaver", ["stayer"]);
  expect(() => client.login(first, "leaver")).toThrow(REVOKED);
  expect(keytab(await ns.publish("taker", ["leaver"]))).toBe(keytab(first));
  client.login(first, "leaver");
});

test("a removed entry is revoked also when all that is left of its Secret fails", async () => {
  const { ns, client } = await startWorkbench();
  const first = await ns.publish("replaced", ["replaced"]);
  const password = { valueFrom: { secretKeyRef: { name: "absent", key: "key" } } };
  await ns.ask("replaced", [{ name: "successor", password }]);
  ns.expectReason("replaced", "PasswordNotFound");
  expect(() => client.login(first, "replaced")).toThrow(REVOKED);
  expect(keytab(ns.get("Secret", "replaced"))).toBeUndefined();
});

test("a random key gets a password when its only entry asks to publish one", async () => {
  const { ns, client } = await startWorkbench();
  await ns.publish("typed", ["typed"]);
  const stored = await ns.publish("typed", [{ name: "typed", secret: { type: "KeytabAndPassword" } }]);
  client.loginByPassword(stored, "typed", secretText(stored, "typed"));
  client.login(stored, "typed");
});

test("when sharers disagree the KDC's password wins, until all have changed", async () => {
  const { ns, client } = await startWorkbench();
  const entry = (value: string) => [{ name: "disputed", password: { value } }];
  const first = await ns.publish("left", entry("old"));
  await ns.publish("right", entry("old"));
  await ns.ask("left", entry("new"));
  ns.expectReason("left", "PasswordConflict");
  expect(ns.get("Secret", "left").data).toEqual(first.data);
  client.loginByPassword(first, "disputed", "old");

  const right = await ns.publish("right", entry("new"));
  ns.expectReady("left");
  expect(ns.get("Secret", "left").data).toEqual(right.data);
  client.loginByPassword(right, "disputed", "new");
});

test("a suspended object keeps what it published, and catches up when it is resumed", async () => {
  const { ns, stateOf } = await startWorkbench();
  const first = await ns.publish("paused", ["paused"]);
  expect((await ns.publish("paused", ["later"], { suspend: true })).data).toEqual(first.data);
  expect(condition(ns.get("Principals", "paused"), "Ready")?.reason).toBe("Suspended");
  expect([stateOf("paused"), stateOf("later")]).toEqual(["enabled", "absent"]);
  await ns.publish("paused", ["later"]);
  expect([stateOf("paused"), stateOf("later")]).toEqual(["disabled", "enabled"]);
});

test("an object that moves leaves its old server only once the new one serves it", async () => {
  const { ns, client, addServer } = await startWorkbench();
  const first = await ns.publish("mover", ["mover"]);
  await ns.apply(principals("mover", "next", ["mover"]));
  expect(ns.expectReason("mover", "ServerNotFound").error).toContain("auth/next");
  client.login(first, "mover");

  const kdc = new MemoryKdc("NEXT.EXAMPLE");
  await addServer({ realm: kdc.realm }, { name: "next", kdc });
  ns.expectReady("mover");
  expect(clientOf(kdc).login(ns.get("Secret", "mover"), "mover")).toBe("mover@NEXT.EXAMPLE");
  expect(() => client.login(first, "mover")).toThrow(REVOKED);
});
