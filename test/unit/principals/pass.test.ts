import { Effect, Redacted } from "effect";
import { describe, expect, test } from "vitest";
import { principals, secret, secretText } from "../../e2e/support/manifests.ts";
import { apiError } from "../runtime/fake-api.ts";
import { KDC_KINDS } from "../support/memory-external-kdc.ts";
import { RESYNC, startRealm } from "../support/operator.ts";

const withPassword = (password: object) => principals("app", "krb", [{ name: "svc", password }]);

describe.for(KDC_KINDS)("with a KDC of the kind %s", (kind) => {
  const server = kind === "managed" ? "krb" : { kind: "ExternalKdc", name: "krb" };
  const withPassword = (password: object) => principals("app", server, [{ name: "svc", password }]);
  const versionsIn = (keys) => [...new Set(keys.map(({ version }) => version))];

  test("a new object gets a keytab that logs in, and later passes write nothing", async () => {
    const { apply, advance, reason, logsIn, cluster, kdc } = await startRealm({}, kind);
    await apply("auth", principals("app", server, ["svc"]));
    expect([reason("auth/app"), logsIn("auth/app", "svc")]).toEqual(["Published", true]);

    const writes = [cluster.writes(), kdc.batches.length];
    await advance("2 minutes");
    expect(kdc.inventories).toBeGreaterThanOrEqual(3);
    expect([cluster.writes(), kdc.batches.length]).toEqual(writes);
  });

  test("a password is waited for, and followed from its Secret to the KDC and the keytab", async () => {
    const { apply, reason, logsIn, keytab, kdc } = await startRealm({}, kind);
    await apply("auth", withPassword({ valueFrom: { secretKeyRef: { name: "pw", key: "pw" } } }));
    expect([reason("auth/app"), kdc.entries.size]).toEqual(["PasswordNotFound", 0]);

    await apply("auth", secret("pw", { pw: "first" }));
    expect([kdc.logsInByPassword("svc", "first"), logsIn("auth/app", "svc")]).toEqual([true, true]);
    await apply("auth", secret("pw", { pw: "second" }));
    expect([kdc.logsInByPassword("svc", "first"), kdc.logsInByPassword("svc", "second")]).toEqual([
      false,
      true,
    ]);
    expect([logsIn("auth/app", "svc"), versionsIn(keytab("auth/app", "svc"))]).toEqual([true, [2, 1]]);
  });

  test("a deleted Secret comes back with the same keys, also after a restart", async () => {
    const realm = await startRealm({}, kind);
    await realm.apply(
      "auth",
      principals("app", server, [{ name: "svc", secret: { type: "KeytabAndPassword" } }]),
    );
    const { data } = realm.cluster.get("Secret", "auth/app");
    expect(realm.kdc.logsInByPassword("svc", atob(data.svc))).toBe(true);

    const next = await realm.restart();
    await next.remove("Secret", "auth/app");
    await next.addServer({}, { kdc: realm.kdc });
    expect(next.cluster.get("Secret", "auth/app").data).toEqual(data);
  });

  test("a rotation publishes the next key, switches after the delay, and drops the old key after its tickets", async () => {
    const { apply, annotate, advance, status, keytab, logsIn, kdc } = await startRealm(
      { tickets: { maxLifetime: "10m" } },
      kind,
    );
    const versions = () => versionsIn(keytab("auth/app", "svc"));
    await apply(
      "auth",
      principals("app", server, ["svc"], { rotation: { propagationDelay: "1m", strategy: "Alternate" } }),
    );
    await annotate("auth/app", "rotate", "1");
    const staged = keytab("auth/app", "svc").filter(({ version }) => version === 2);

    await advance("59 seconds");
    expect([status("auth/app").rotation.phase, kdc.entries.get("svc")!.keys[0].version]).toEqual([
      "Staged",
      1,
    ]);
    expect(logsIn("auth/app", "svc")).toBe(true);
    await advance("2 seconds");
    expect([status("auth/app").rotation.phase, versions(), logsIn("auth/app", "svc")]).toEqual([
      "Idle",
      [2, 1],
      true,
    ]);
    expect(kdc.logsIn("svc", staged)).toBe(true);

    await advance("10 minutes");
    expect(versions()).toEqual([2, 1]);
    await advance("10 seconds");
    expect([versions(), logsIn("auth/app", "svc")]).toEqual([[2], true]);
  });

  test("a rekey during a rotation ends every earlier keytab, for each object that shares the principal", async () => {
    const { apply, annotate, keytab, logsIn, kdc } = await startRealm({}, kind);
    await apply("auth", principals("a", server, ["svc"]), principals("b", server, ["svc"]));
    await annotate("auth/a", "rotate", "1");
    const leaked = keytab("auth/b", "svc");
    await annotate("auth/a", "rekey", "1");
    expect(leaked.some((key) => kdc.logsIn("svc", [key]))).toBe(false);
    expect([
      logsIn("auth/a", "svc"),
      logsIn("auth/b", "svc"),
      versionsIn(keytab("auth/b", "svc")).length,
    ]).toEqual([true, true, 1]);
  });

  test("a removed entry is revoked, and a deleted object takes its Secret with it", async () => {
    const { apply, remove, keytab, logsIn, cluster, kdc } = await startRealm({}, kind);
    await apply("auth", principals("app", server, ["stays", "goes"]));
    const [stays, goes] = [keytab("auth/app", "stays"), keytab("auth/app", "goes")];
    await apply("auth", principals("app", server, ["stays"]));
    expect([kdc.logsIn("goes", goes), keytab("auth/app", "goes"), logsIn("auth/app", "stays")]).toEqual([
      false,
      [],
      true,
    ]);

    await remove("Principals", "auth/app");
    expect([cluster.get("Principals", "auth/app"), cluster.get("Secret", "auth/app")]).toEqual([
      undefined,
      undefined,
    ]);
    expect(kdc.logsIn("stays", stays)).toBe(false);
  });

  test("an entry that was removed while the operator was down is revoked", async () => {
    const realm = await startRealm({}, kind);
    await realm.apply("auth", principals("app", server, ["stays", "goes"]));
    const next = await realm.restart();
    await next.apply("auth", principals("app", server, ["stays"]));
    await next.addServer({}, { kdc: realm.kdc });
    expect(["stays", "goes"].map((name) => realm.kdc.entries.get(name)!.enabled)).toEqual([true, false]);
  });

  test("a principal that was made by hand is left alone, and its neighbour is served", async () => {
    const { apply, status, logsIn, kdc } = await startRealm({}, kind);
    kdc.setPassword("theirs", "by hand");
    await apply("auth", principals("app", server, ["theirs", "svc"]));
    expect(status("auth/app").problems).toMatchObject([{ name: "theirs", reason: "PrincipalTaken" }]);
    expect([kdc.logsInByPassword("theirs", "by hand"), logsIn("auth/app", "svc")]).toEqual([true, true]);
  });

  test("a principal that is deleted or given a password by hand works again after the next inventory", async () => {
    const { apply, advance, keytab, logsIn, kdc } = await startRealm({}, kind);
    await apply("auth", principals("app", server, ["lost", "changed"]));
    const before = keytab("auth/app", "lost");
    kdc.entries.delete("lost");
    kdc.setPassword("changed", "by hand");
    await advance(RESYNC);
    expect([logsIn("auth/app", "lost"), logsIn("auth/app", "changed")]).toEqual([true, true]);
    expect(kdc.logsIn("lost", before), "the keytab that pods have").toBe(true);
  });
});

test("no Secret is written, and nothing is Ready, before every replica has the key", async () => {
  const { apply, settle, reason, cluster, kdc } = await startRealm();
  const caughtUp = Effect.unsafeMakeLatch();
  kdc.replicated = caughtUp.await;
  await apply("auth", principals("app", "krb", ["svc"]));
  expect([kdc.entries.has("svc"), cluster.get("Secret", "auth/app"), reason("auth/app")]).toEqual([
    true,
    undefined,
    undefined,
  ]);
  caughtUp.unsafeOpen();
  await settle();
  expect(reason("auth/app")).toBe("Published");
});

test("an object that is edited while the KDC works publishes only the new spec", async () => {
  const { apply, settle, cluster, kdc } = await startRealm();
  const answered = Effect.unsafeMakeLatch();
  kdc.beforeApply = () => answered.await;
  await apply("auth", principals("app", "krb", [{ name: "first", secret: { name: "first" } }]));
  await apply("auth", principals("app", "krb", ["second"]));
  answered.unsafeOpen();
  await settle();
  expect(cluster.api("Secret").history.map(({ object }) => object.metadata.name)).toEqual(["app"]);
  expect(kdc.entries.get("first")!.enabled).toBe(false);
});

test("a Secret that could not be created gets the key that the KDC already has", async () => {
  const { apply, advance, reason, logsIn, cluster, kdc } = await startRealm();
  cluster.api("Secret").before = (verb) =>
    verb === "create" ? apiError(500, "InternalError", verb) : Effect.void;
  await apply("auth", principals("app", "krb", ["svc"]));
  expect(reason("auth/app")).toBe("ApiError");
  cluster.api("Secret").before = () => Effect.void;
  await advance("2 seconds");
  expect([reason("auth/app"), logsIn("auth/app", "svc"), kdc.batches]).toEqual([
    "Published",
    true,
    [["svc"]],
  ]);
});

test.for(["create", "update"])(
  "an entry's old Secret stays while the %s of its new one is refused",
  async (refused) => {
    const { apply, advance, status, logsIn, cluster } = await startRealm();
    const moved = (name: string) => ({ name, secret: { name: "moved" } });
    const others = refused === "update" ? [moved("other")] : [];
    await apply("auth", principals("app", "krb", ["svc", ...others]));
    cluster.api("Secret").before = (verb) =>
      verb === refused ? apiError(403, "Forbidden", verb) : Effect.void;
    await apply("auth", principals("app", "krb", [moved("svc"), ...others]));
    expect([status("auth/app").problems[0].reason, logsIn("auth/app", "svc")]).toEqual(["Forbidden", true]);
    cluster.api("Secret").before = () => Effect.void;
    await advance(RESYNC);
    expect([cluster.get("Secret", "auth/app"), logsIn("auth/moved", "svc")]).toEqual([undefined, true]);
  },
);

test("a webhook that alters a Secret's data on its way in is reported", async () => {
  const { apply, status, cluster } = await startRealm();
  cluster.api("Secret").before = (verb, body) =>
    Effect.sync(() => verb === "create" && (body.data["krb5.conf"] = btoa("theirs")));
  await apply("auth", principals("app", "krb", ["svc"]));
  expect(secretText(cluster.get("Secret", "auth/app"), "krb5.conf")).toBe("theirs");
  expect(status("auth/app").problems).toMatchObject([
    { reason: "FieldConflict", message: expect.stringContaining("data.krb5.conf") },
  ]);
});

test("a KDC that fails is retried, and the status says why meanwhile", async () => {
  const { apply, advance, status, reason, kdc } = await startRealm();
  kdc.down = true;
  await apply("auth", principals("app", "krb", ["svc"]));
  expect([reason("auth/app"), status("auth/app").error]).toEqual(["ServerNotReady", "The KDC is down"]);
  kdc.down = false;
  await advance("2 seconds");
  expect(reason("auth/app")).toBe("Published");
});

test("a server that is suspended in the middle of a pass leaves the object Ready", async () => {
  const { apply, advance, settle, reason, cluster, server } = await startRealm();
  await apply(
    "auth",
    secret("pw", { pw: "first" }),
    withPassword({ valueFrom: { secretKeyRef: { name: "pw", key: "pw" } } }),
  );
  const answered = Effect.unsafeMakeLatch();
  cluster.api("Secret").before = (verb) => (verb === "get" ? answered.await : Effect.void);
  await advance(RESYNC);
  await server.setState({ _tag: "Paused" });
  answered.unsafeOpen();
  await settle();
  expect(reason("auth/app")).toBe("Published");
});

test("a server that is suspended while a next key is being published leaves the object Ready", async () => {
  const { apply, annotate, settle, reason, cluster, server } = await startRealm();
  await apply("auth", principals("app", "krb", ["svc"]));
  const answered = Effect.unsafeMakeLatch();
  cluster.api("Secret").before = (verb) => (verb === "update" ? answered.await : Effect.void);
  await annotate("auth/app", "rotate", "1");
  await server.setState({ _tag: "Paused" });
  answered.unsafeOpen();
  await settle();
  expect(reason("auth/app")).toBe("Published");
});

test("a principal that an administrator hands over gets a keytab of whole keys that logs in", async () => {
  const { apply, keytab, logsIn, server, kdc } = await startRealm();
  kdc.setPassword("given", "by hand");
  kdc.edit("given", { attributes: { "krb-operator/namespace": "auth" } });
  await server.reconnect();
  await apply("auth", principals("app", "krb", ["given"]));
  expect(keytab("auth/app", "given").map(({ value }) => Redacted.value(value).length)).toEqual([32]);
  expect(logsIn("auth/app", "given")).toBe(true);
  expect(kdc.logsInByPassword("given", "by hand")).toBe(true);
});
