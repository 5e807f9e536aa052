import { Effect } from "effect";
import { expect, test } from "vitest";
import { principals } from "../../e2e/support/manifests.ts";
import { RESYNC, startOperator, startRealm } from "../support/operator.ts";

const granted = { grants: [{ namespaces: ["team"], principals: ["svc"] }] };

async function servedRealm() {
  const realm = await startRealm(granted);
  await realm.apply("team", principals("app", realm.server.ref, ["svc"]));
  expect(realm.reason("team/app")).toBe("Published");
  return realm;
}

test("an object waits for its server, and is served as soon as that is available", async () => {
  const { apply, addServer, reason } = await startOperator();
  await apply("auth", principals("app", "krb", ["svc"]));
  expect(reason("auth/app")).toBe("ServerNotFound");
  await addServer();
  expect(reason("auth/app")).toBe("Published");
});

test("after a restart no status changes until the server has had its first pass", async () => {
  const realm = await servedRealm();
  const writes = realm.cluster.writes();
  const next = await realm.restart();
  await next.advance("1 minute");
  await next.addServer(granted, { kdc: realm.kdc });
  expect([next.cluster.writes(), realm.kdc.batches.length]).toEqual([writes, 1]);
});

test("repeating a state keeps the handle and queues no pass, while a new krb5.conf reaches the Secrets", async () => {
  const { server, apply, registry, cluster, kdc } = await servedRealm();
  const handle = registry.handleOf(server.key);
  let passes = 0;
  kdc.replicated = Effect.asVoid(Effect.sync(() => passes++));
  // A pass over an object that is not Ready waits for the replicas, which is how passes are counted.
  kdc.refused.add("other");
  await apply("auth", principals("failing", "krb", ["other"]));
  const before = passes;

  await server.setState({ _tag: "Available", realm: server.realm() });
  expect([registry.handleOf(server.key) === handle, passes]).toEqual([true, before]);
  await server.setState({ _tag: "Available", realm: server.realm({ krb5Conf: "new" }) });
  expect(passes).toBeGreaterThan(before);
  expect(atob(cluster.get("Secret", "team/app").data["krb5.conf"])).toBe("new");
});

test("an outage shows in a Ready object's status only after three seconds, whatever its cause becomes", async () => {
  const { server, advance, status, reason } = await servedRealm();
  await server.setState({ _tag: "Unavailable", cause: "first" });
  await advance("2900 millis");
  await server.setState({ _tag: "Unavailable", cause: "its pod is gone" });
  expect(reason("team/app")).toBe("Published");
  await advance("200 millis");
  expect(status("team/app").error).toBe("KrbServer auth/krb is not ready: its pod is gone");
  await server.reconnect();
  expect(reason("team/app")).toBe("Published");
});

test("a paused realm is neither read nor written, and what is Ready stays so", async () => {
  const { server, apply, advance, reason, kdc } = await servedRealm();
  await server.setState({ _tag: "Paused" });
  await apply("auth", principals("new", "krb", ["new"]));
  await advance("2 minutes");
  expect([reason("team/app"), reason("auth/new")]).toEqual(["Published", "ServerNotReady"]);
  expect([kdc.inventories, kdc.batches.length]).toEqual([0, 1]);
});

test("an unavailable realm that can still be reached revokes, and creates nothing", async () => {
  const { server, apply, kdc } = await servedRealm();
  await server.setState({
    _tag: "Unavailable",
    cause: "stalled",
    realm: server.realm({ revokesOnly: true }),
  });
  await apply("auth", principals("new", "krb", ["new"]));
  await apply("team", principals("app", server.ref, []));
  expect([kdc.entries.get("svc")!.enabled, kdc.entries.has("new")]).toEqual([false, false]);
});

test("a withdrawn grant revokes before the server's pass has ended, unless it is another server's of that name", async () => {
  const { server, registry, run, settle, reason, kdc } = await servedRealm();
  const { metadata } = server.realm().server;
  await run(registry.updateAccess(server.key, { metadata: { ...metadata, uid: "another" }, spec: {} })).then(
    settle,
  );
  expect(kdc.entries.get("svc")!.enabled).toBe(true);
  await run(registry.updateAccess(server.key, { metadata, spec: {} })).then(settle);
  expect([kdc.entries.get("svc")!.enabled, reason("team/app")]).toEqual([false, "NotGranted"]);
});

test("a finalizer waits for a paused server, and no longer once that is deleted", async () => {
  const { server, remove, reason, cluster } = await servedRealm();
  await server.setState({ _tag: "Paused" });
  await remove("Principals", "team/app");
  expect(reason("team/app")).toBe("ServerNotReady");
  await remove("KrbServer", server.key);
  expect(cluster.get("Principals", "team/app")).toBeUndefined();
});

test("a KDC that went back in time has its revocations written again", async () => {
  const { server, remove, advance, registry, run, kdc } = await servedRealm();
  const older = kdc.entries.get("svc")!;
  await remove("Principals", "team/app");
  kdc.edit("svc", older);
  const reopened = { ...server.realm(), backend: kdc.connect() };
  expect(await run(registry.lostRevocations(reopened))).toMatchObject([
    { after: { name: "svc", enabled: false } },
  ]);
  await advance(RESYNC);
  expect(kdc.entries.get("svc")!.enabled).toBe(false);
});

test("an empty KDC is refilled with the keys in the Secrets, and one that has them needs nothing", async () => {
  const { server, registry, run, logsIn, kdc } = await servedRealm();
  expect(await run(registry.refill(server.realm(), kdc.entries))).toEqual([]);
  kdc.entries.clear();
  for (const principal of await run(registry.refill(server.realm(), new Map())))
    kdc.edit(principal.name, principal);
  expect(logsIn("team/app", "svc")).toBe(true);
});

test("a KDC that is slow to answer an inventory gets no second one, and delays no other KDC", async () => {
  const { addServer, advance, settle, kdc } = await servedRealm();
  const other = await addServer({}, { name: "other" });
  const answered = Effect.unsafeMakeLatch();
  kdc.beforeRefresh = answered.await;
  await advance("100 seconds");
  answered.unsafeOpen();
  await settle();
  expect([kdc.inventories, other.kdc.inventories]).toEqual([1, 3]);
});
