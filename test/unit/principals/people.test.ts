import { describe, expect, test } from "vitest";
import { GROUP, principals, secretText } from "../../e2e/support/manifests.ts";
import { rotated } from "../support/generations.ts";
import { RESYNC } from "../support/operator.ts";
import { startWorkbench } from "../support/workbench.ts";

const person = (name: string) => ({ name, password: { type: "initial" } });
const STAFF = [person("alice"), person("bob"), "robot"];

async function start(spec: object = { people: {} }) {
  const realm = await startWorkbench(spec);
  const { ns, kdc } = realm;
  await ns.publish("staff", STAFF, { deletionPolicy: "Retain" });
  return {
    ...realm,
    published: (name: string) => secretText(ns.get("Secret", "staff"), name),
    rulesOf: (name: string) => kdc.entries.get(name)!.passwordState,
    reset: (text: string | null) =>
      ns.patch("Principals", "staff", { metadata: { annotations: { [`${GROUP}/reset`]: text } } }),
    async kpasswd(name: string, password: string) {
      kdc.setPassword(name, password);
      kdc.edit(name, {
        passwordState: { ...kdc.entries.get(name)!.passwordState, mustChange: undefined },
        passwordExpires: false,
      });
      await realm.advance(RESYNC);
    },
  };
}

describe.for([{}, { people: {} }])("in a realm with %j, a first password that was changed", (spec) => {
  test.for(["served", "suspended", "retained", "rotated"])(
    "does not come back with a lost database: %s",
    async (state) => {
      const realm = await start(spec);
      const { ns, kdc, server } = realm;
      const [alice, bob] = [realm.published("alice"), realm.published("bob")];
      if (state === "suspended") await ns.patch("Principals", "staff", { spec: { suspend: true } });
      if (state === "retained") await ns.remove("Principals", "staff");
      if (state === "rotated") await server.setGenerations(rotated(server.first));
      await realm.kpasswd("alice", "her own");
      expect(realm.published("alice")).toBe(alice);

      kdc.entries.clear();
      await server.reconnect();
      expect([kdc.logsInByPassword("alice", alice), kdc.logsInByPassword("bob", bob)]).toEqual([false, true]);
      expect(kdc.logsInByPassword("alice", realm.published("alice"))).toBe(true);
      await realm.advance("5 minutes");
      expect(realm.inKdc("alice")).toEqual([2]);
    },
  );

  test("is replaced by one that works, if the database is lost just as the realm rotates", async () => {
    const realm = await start(spec);
    const { kdc, server } = realm;
    const first = realm.published("alice");
    await realm.kpasswd("alice", "her own");
    kdc.entries.clear();
    await server.setGenerations(rotated(server.first));
    expect([first, realm.published("alice")].map((one) => kdc.logsInByPassword("alice", one))).toEqual([
      false,
      true,
    ]);
  });

  test("does not come back with an older database, and a later one keeps the person's own", async () => {
    const realm = await start(spec);
    const { kdc, server } = realm;
    const [first, older] = [realm.published("alice"), kdc.entries.get("alice")!];
    kdc.setPassword("alice", "her own");
    const unnoticed = kdc.entries.get("alice")!;
    await realm.advance(RESYNC);

    kdc.entries.set("alice", unnoticed);
    await server.reconnect();
    expect(kdc.logsInByPassword("alice", "her own")).toBe(true);
    kdc.entries.set("alice", older);
    await server.reconnect();
    expect([first, realm.published("alice")].map((one) => kdc.logsInByPassword("alice", one))).toEqual([
      false,
      true,
    ]);
  });
});

test("each text of the reset annotation acts once, on the person that it names", async () => {
  const realm = await start();
  const { ns, kdc, server } = realm;
  await realm.kpasswd("alice", "her own");
  await realm.reset("alice@EXAMPLE.COM=1,\n robot=1 nobody");
  expect(["alice", "bob", "robot"].map(realm.inKdc)).toEqual([[3], [1], [1]]);
  expect(realm.rulesOf("alice")).toMatchObject({ mustChange: true, unlockedAt: realm.now() });
  expect(ns.expectReady("staff").warnings).toEqual([
    expect.stringContaining("no effect on robot and 1 more"),
  ]);

  for (let count = 0; count < 6; count++) await ns.annotate("staff", "rekey", `${count}`);
  await realm.reset("alice=1 bob=1");
  const published = realm.published("alice");
  kdc.entries.clear();
  await server.reconnect();
  expect(["alice", "bob"].map(realm.inKdc)).toEqual([[3], [2]]);
  expect(kdc.logsInByPassword("alice", published)).toBe(true);
});

test("only people get the policy, and what an administrator gave one of them stays", async () => {
  const realm = await start({ people: { maxAge: "90d" } });
  const { kdc, server, rulesOf } = realm;
  const ruled = { policy: "krb-operator-people", mustChange: true, expiresAt: realm.now() + 90 * 86_400_000 };
  expect([rulesOf("alice"), rulesOf("robot")]).toMatchObject([ruled, undefined]);

  const byHand = { policy: "stricter", expiresAt: realm.now() + 1000 };
  kdc.edit("alice", { passwordState: byHand });
  kdc.edit("bob", { passwordState: { ...rulesOf("bob"), policy: undefined } });
  await realm.advance(RESYNC);
  expect([rulesOf("alice"), rulesOf("bob")]).toMatchObject([byHand, ruled]);
  expect(realm.messagesOf("Warning", "krb", "HandEditUndone")).toEqual([
    expect.stringMatching(/bob had its password policy cleared/),
  ]);

  await realm.ns.remove("Principals", "staff");
  await server.setSpec({});
  expect(rulesOf("alice")).toEqual(byHand);
  expect(rulesOf("bob")).toMatchObject({ policy: undefined, mustChange: undefined, expiresAt: undefined });
  const writes = kdc.batches.length;
  await realm.advance("5 minutes");
  expect(kdc.batches).toHaveLength(writes);
});

test("a reset that moves to another object along with its person does not act again", async () => {
  const realm = await start();
  await realm.reset("alice=1");
  await realm.kpasswd("alice", "her own");
  const moved = principals("moved", "krb", [person("alice")]);
  moved.metadata.annotations = { [`${GROUP}/reset`]: "alice=1" };
  await realm.ns.apply(moved);
  realm.ns.expectReady("moved");
  expect(realm.kdc.logsInByPassword("alice", "her own")).toBe(true);
});

test("a retained workload is no person in a database from when it was one", async () => {
  const { ns, kdc, server, client } = await start();
  const older = kdc.entries.get("alice")!;
  const secret = await ns.publish("staff", ["alice"], { deletionPolicy: "Retain" });
  await ns.remove("Principals", "staff");
  kdc.entries.set("alice", older);
  await server.reconnect();
  expect(kdc.entries.get("alice")).toMatchObject({
    selfService: false,
    passwordExpires: false,
    service: true,
  });
  client.login(secret, "alice");
});
