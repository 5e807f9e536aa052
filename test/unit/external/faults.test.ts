import { expect, test } from "vitest";
import { startExternal } from "../support/external.ts";
import { RESYNC, startOperator } from "../support/operator.ts";

test("accounts that seem someone else's for a while, as with a wrong unit, are still revoked and purged", async () => {
  const { ask, remove, kdc, advance } = await startExternal("activeDirectory", { purgeAfter: "1h" });
  await ask("team/old", ["revoked"]);
  await ask("team/app", ["deleted"]);
  await remove("Principals", "team/old");
  await advance("2 minutes");
  const marks = new Map([...kdc.entries].map(([name, { attributes }]) => [name, attributes]));
  for (const name of marks.keys()) kdc.edit(name, { attributes: {} });
  await advance(RESYNC);
  await remove("Principals", "team/app");
  for (const [name, attributes] of marks) kdc.edit(name, { attributes });
  await advance("70 minutes");
  expect([kdc.entries.has("revoked"), kdc.entries.get("deleted")!.enabled]).toEqual([false, false]);
});

test("Ready needs a login, also when the status could not be written after the Secret", async () => {
  const realm = await startExternal("activeDirectory");
  await realm.ask("team/app", ["svc"]);
  realm.kdc.loginOutcome = { _tag: "WrongKey", words: "Preauthentication failed" };
  realm.cluster.readOnly.add("Principals/team/app");
  await realm.annotate("team/app", "rekey", "1");
  realm.cluster.readOnly.clear();
  await realm.advance("5 minutes");
  expect(realm.version("svc")).toBe(2);
  expect(realm.reason("team/app")).toBe("KdcRefused");
});

test("a vanished principal with a static password stays its namespace's", async () => {
  const { ask, kdc, advance, reason } = await startExternal("mit");
  const list = [{ name: "HTTP/web", password: { value: "Secret-1" } }];
  await ask("team/app", list);
  await ask("team/app", list, { suspend: true });
  await ask("other/app", ["HTTP/web"]);
  kdc.entries.delete("HTTP/web");
  await advance("2 minutes");
  await ask("team/app", list);
  expect([reason("team/app"), reason("other/app")]).toEqual(["Published", "PrincipalTaken"]);
});

test("a restored KDC does not give a new owner the former owner's key", async () => {
  const { ask, remove, keytab, kdc, advance } = await startExternal("mit", { purgeAfter: "1m" });
  await ask("team/app", ["svc"]);
  const [former, backup] = [keytab("team/app", "svc"), kdc.entries.get("svc")!];
  await remove("Principals", "team/app");
  await advance("3 minutes");
  expect(kdc.entries.has("svc")).toBe(false);
  await remove("Namespace", "team");
  await ask("team/app", ["svc"]);
  const mounted = keytab("team/app", "svc");
  kdc.entries.set("svc", backup);
  await advance("2 minutes");
  expect({ former: kdc.logsIn("svc", former), present: kdc.logsIn("svc", mounted) }).toEqual({
    former: false,
    present: true,
  });
});

test("a restored KDC does not leave the name to the former namespace", async () => {
  const { ask, remove, keytab, kdc, advance, reason } = await startExternal("mit", { purgeAfter: "1m" });
  await ask("team/app", ["svc"]);
  const [former, backup] = [keytab("team/app", "svc"), kdc.entries.get("svc")!];
  await remove("Principals", "team/app");
  await advance("3 minutes");
  await ask("other/app", ["svc"]);
  kdc.entries.set("svc", backup);
  await advance("2 minutes");
  expect([kdc.logsIn("svc", former), reason("other/app")]).toEqual([false, "Published"]);
});

test("refused creations do not fill the shared list", async () => {
  const { ask, kdc, advance, server } = await startExternal("activeDirectory", {
    grants: [{ namespaces: ["team"], principals: ["*"], maxPrincipals: 20 }],
  });
  kdc.weak = (p) => p === "weak";
  for (let round = 0; round < 20; round++) {
    await ask(
      "team/app",
      Array.from({ length: 10 }, (_, at) => ({ name: `name-${round}-${at}`, password: { value: "weak" } })),
    );
    await advance(RESYNC);
  }
  expect(kdc.lists.get(server.keys.id)!.length).toBe(100);
});

test("a password set by someone else after a cut write is not taken for ours", async () => {
  const { ask, annotate, advance, kdc, logsIn, reason } = await startExternal("mit");
  await ask("team/app", ["svc"]);
  kdc.stepsLeft = 1;
  await annotate("team/app", "rekey", "1");
  kdc.setPassword("svc", "by hand");
  Object.assign(kdc, { down: false, stepsLeft: Infinity });
  await advance("61 seconds");
  expect([reason("team/app"), logsIn("team/app", "svc"), kdc.logsInByPassword("svc", "by hand")]).toEqual([
    "Published",
    true,
    false,
  ]);
});

test("keys that the KDC made otherwise than asked are never published", async () => {
  const { ask, annotate, advance, kdc, data, reason } = await startExternal("mit");
  await ask("team/app", ["svc"]);
  const published = data("team/app");
  kdc.makesOtherKeys = true;
  await annotate("team/app", "rekey", "1");
  await advance("61 seconds");
  expect([reason("team/app"), data("team/app")]).toEqual(["KdcRefused", published]);
});

test("a rekey stays in force when the clock has gone back", async () => {
  const first = await startExternal("mit");
  await first.advance("1 hour");
  await first.ask("team/app", ["svc"]);
  const leaked = first.keytab("team/app", "svc");
  await first.stop();
  const { annotate, kdc, logsIn } = await startExternal(
    "mit",
    {},
    { kdc: first.kdc, operator: await startOperator(first.cluster) },
  );
  await annotate("team/app", "rekey", "1");
  expect([
    kdc.logsIn("svc", leaked),
    logsIn("team/app", "svc"),
    kdc.entries.get("svc")!.keys[0].version,
  ]).toEqual([false, true, 2]);
});
