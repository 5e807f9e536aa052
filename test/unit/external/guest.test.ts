import { Effect } from "effect";
import { describe, expect, test } from "vitest";
import { GROUP, secret } from "../../e2e/support/manifests.ts";
import { EXTERNAL_KINDS, GRANTS, startExternal } from "../support/external.ts";
import { RESYNC } from "../support/operator.ts";

const named = (count: number) => Array.from({ length: count }, (_, at) => `svc${at}`);

describe.for(EXTERNAL_KINDS)("in a KDC of the kind %s", (kind) => {
  test("a second cluster neither changes, revokes nor purges the first one's principal", async () => {
    const first = await startExternal(kind);
    await first.ask("team/app", ["svc"]);
    const entry = first.kdc.entries.get("svc");
    await first.stop();

    const second = await startExternal(kind, { purgeAfter: "0s" }, { kdc: first.kdc, seed: "another" });
    await second.ask("team/app", ["svc"]);
    expect([second.reason("team/app"), second.data("team/app")]).toEqual(["PrincipalTaken", undefined]);
    await second.annotate("team/app", "rekey", "1");
    await second.server.setSpec({ ...GRANTS, deny: ["svc"] });
    await second.remove("Principals", "team/app");
    await second.advance("2 minutes");
    expect(first.kdc.entries.get("svc")).toBe(entry);
    expect(first.kdc.logins, "only the first cluster's login").toEqual(["svc"]);
  });

  test("a mark that is copied to someone else's principal, or edited, makes nothing ours", async () => {
    const { ask, status, kdc, advance } = await startExternal(kind);
    await ask("team/app", ["svc"]);
    const { mark } = kdc.entries.get("svc")!.attributes;
    kdc.setPassword("theirs", "by hand");
    kdc.edit("theirs", { attributes: { mark } });
    kdc.edit("svc", { attributes: { mark: mark.replace(" team ", " other ") } });
    const entries = new Map(kdc.entries);
    await advance(RESYNC);
    await ask("other/app", ["svc", "theirs"]);
    expect(status("other/app").problems.map(({ reason }) => reason)).toEqual([
      "PrincipalTaken",
      "PrincipalTaken",
    ]);
    expect(kdc.entries).toEqual(entries);
  });

  test("a principal whose mark an administrator removes is left to them, and its Secret stays", async () => {
    const { ask, reason, data, kdc, advance } = await startExternal(kind);
    await ask("team/app", ["svc"]);
    const published = data("team/app");
    kdc.edit("svc", { attributes: {}, enabled: false });
    await advance("2 minutes");
    expect([reason("team/app"), data("team/app"), kdc.entries.get("svc")!.enabled]).toEqual([
      "PrincipalTaken",
      published,
      false,
    ]);
  });

  test("a name that was taken is served once its owner has removed it", async () => {
    const { ask, reason, logsIn, kdc, advance } = await startExternal(kind);
    kdc.setPassword("svc", "by hand");
    await ask("team/app", ["svc"]);
    kdc.entries.delete("svc");
    await advance("61 seconds");
    expect([reason("team/app"), logsIn("team/app", "svc")]).toEqual(["Published", true]);
  });

  test("at rest an inventory reads 100 names, each in its turn, and nothing is written or logs in", async () => {
    const { ask, advance, kdc, cluster } = await startExternal(kind);
    await ask("team/app", named(250));
    const counts = () => [cluster.writes(), kdc.batches.length, kdc.listWrites, kdc.logins.length];
    const before = counts();
    kdc.reads.length = 0;
    await advance("90 seconds");
    expect(kdc.reads.map(({ length }) => length)).toEqual([100, 100, 100]);
    expect(new Set(kdc.reads.flat()).size).toBe(250);
    expect(counts()).toEqual(before);
  });

  test("after a restart a revoked principal is purged, and a retained one can still be denied", async () => {
    const realm = await startExternal(kind, { purgeAfter: "1h" });
    await realm.ask("team/gone", ["gone"]);
    await realm.ask("team/kept", ["kept"], { deletionPolicy: "Retain" });
    for (const name of ["gone", "kept"]) await realm.remove("Principals", `team/${name}`);
    await realm.remove("Secret", "team/kept");
    const { advance, kdc, server } = await realm.restart(undefined, { purgeAfter: "1h", deny: ["kept"] });
    expect([kdc.entries.get("gone")!.enabled, kdc.entries.get("kept")!.enabled]).toEqual([false, false]);
    await advance("62 minutes");
    expect(kdc.entries.has("gone")).toBe(false);
    expect(kdc.lists.get(server.keys.id)).not.toContain("gone");
  });

  test("no principal is made that could not be listed, and one is still revoked meanwhile", async () => {
    const { ask, status, kdc, advance, reason } = await startExternal(kind);
    await ask("team/app", ["old"]);
    kdc.listFails = true;
    await ask("team/app", ["new"]);
    expect(status("team/app").error).toContain("exceeded quota");
    expect([kdc.entries.has("new"), kdc.entries.get("old")!.enabled]).toEqual([false, false]);
    kdc.listFails = false;
    await advance(RESYNC);
    expect(reason("team/app")).toBe("Published");
  });

  test("a lost list gets the names that objects still ask for, and no key changes", async () => {
    const realm = await startExternal(kind);
    await realm.ask("team/app", ["svc"]);
    const published = realm.data("team/app");
    const { advance, kdc, server, data } = await realm.restart(() => realm.kdc.lists.clear());
    await advance(RESYNC);
    expect([kdc.lists.get(server.keys.id), data("team/app")]).toEqual([["svc"], published]);
  });

  test("a principal that we may no longer read is not taken for lost", async () => {
    const realm = await startExternal(kind);
    await realm.ask("team/app", ["svc"]);
    const [published, entry] = [realm.data("team/app"), realm.kdc.entries.get("svc")];
    const { advance, kdc, data, reason, server } = await realm.restart(() => realm.kdc.unreadable.add("svc"));
    await advance("15 minutes");
    expect([reason("team/app"), data("team/app"), kdc.lists.get(server.keys.id)]).toEqual([
      "KdcAccessDenied",
      published,
      ["svc"],
    ]);
    kdc.unreadable.clear();
    await advance("61 seconds");
    expect([reason("team/app"), kdc.entries.get("svc")]).toEqual(["Published", entry]);
  });

  test("a write whose answer was lost is read again before anything is published", async () => {
    const { ask, annotate, advance, kdc, logsIn, version, reason } = await startExternal(kind);
    await ask("team/app", ["svc"]);
    kdc.stepsLeft = kind === "mit" ? 2 : 1;
    await annotate("team/app", "rekey", "1");
    expect([kdc.down, version("svc")]).toEqual([true, 2]);
    Object.assign(kdc, { down: false, stepsLeft: Infinity });
    await advance(RESYNC);
    expect([reason("team/app"), logsIn("team/app", "svc"), version("svc")]).toEqual(["Published", true, 2]);
  });

  test("what the KDC cannot do is Unsupported, and the other entries are served", async () => {
    const { ask, apply, status, data, kdc } = await startExternal(kind);
    await ask("team/source", ["svc"]);
    const old = { ...secret("old", {}), data: { "krb5.keytab": data("team/source")["krb5.keytab"] } };
    await apply("team", { ...old, metadata: { name: "old", annotations: { [`${GROUP}/adopt`]: "true" } } });
    await ask("team/app", [
      { name: "person", password: { type: "initial" } },
      { name: "adopted", secret: { name: "old" } },
      { name: "bare", pac: false },
      "fine",
    ]);
    const refused = ["person", "adopted", ...(kind === "mit" ? [] : ["bare"])];
    expect(
      status("team/app")
        .problems.map(({ name, reason }) => `${name} ${reason}`)
        .toSorted(),
    ).toEqual(refused.map((name) => `${name} Unsupported`).toSorted());
    expect([
      refused.filter((name) => kdc.entries.has(name)),
      kdc.entries.has("fine"),
      data("team/old"),
    ]).toEqual([[], true, old.data]);
  });

  test("a tenant can neither read nor overwrite the Secret of the operator's account", async () => {
    const { ask, apply, status } = await startExternal(kind);
    await apply("auth", secret("admin", { password: "of the operator" }));
    await ask("auth/app", [
      { name: "reader", password: { valueFrom: { secretKeyRef: { name: "admin", key: "password" } } } },
      { name: "writer", secret: { name: "krb-realm" } },
    ]);
    expect(status("auth/app").problems.map(({ message }) => message)).toEqual([
      expect.stringContaining("cannot give a password"),
      expect.stringContaining("belongs to a KrbServer or an ExternalKdc"),
    ]);
  });
});

test("on an MIT KDC no tenant gets the operator's account, or a name that sites make an administrator", async () => {
  const { ask, status, kdc } = await startExternal("mit");
  await ask("team/app", ["k8s/operator", "me/admin", "kadmin/x"]);
  expect([status("team/app").problems.map(({ reason }) => reason), kdc.entries.size]).toEqual([
    Array(3).fill("ReservedName"),
    0,
  ]);
});

test("in Active Directory ownership, deny and reserved names hold in any case", async () => {
  const { ask, status, logsIn } = await startExternal("activeDirectory", {
    deny: ["etl", "HDFS/{namespace}*"],
  });
  await ask("team/app", ["HTTP/web"]);
  await ask("other/app", ["KRBTGT/x", "http/WEB", "ETL", "hdfs/OTHER.svc", "twin", "TWIN"]);
  expect(status("other/app").problems.map(({ reason }) => reason)).toEqual([
    "ReservedName",
    "PrincipalTaken",
    "Denied",
    "Denied",
    "PrincipalTaken",
  ]);
  expect([logsIn("team/app", "HTTP/web"), logsIn("other/app", "twin")]).toEqual([true, true]);
});

test("a KrbServer and an ExternalKdc of one name are two servers", async () => {
  const { ask, apply, addServer, status, kdc } = await startExternal("mit");
  const managed = await addServer();
  await ask("auth/outside", ["outside"]);
  await apply("auth", {
    kind: "Principals",
    metadata: { name: "inside" },
    spec: { serverRef: { name: "krb" }, list: [{ name: "inside" }] },
  });
  expect([[...kdc.entries.keys()], [...managed.kdc.entries.keys()]]).toEqual([["outside"], ["inside"]]);
  expect(
    ["outside", "inside"].map((name) => [status(`auth/${name}`).server, status(`auth/${name}`).serverKind]),
  ).toEqual([
    ["auth/krb", "ExternalKdc"],
    ["auth/krb", undefined],
  ]);
});

test("a new account that the next domain controller lacks is waited for, and made again only after 15 minutes", async () => {
  const { ask, advance, kdc, data, logsIn } = await startExternal("activeDirectory");
  await ask("team/app", ["svc"]);
  const published = data("team/app");
  kdc.address = "second";
  kdc.entries.delete("svc");
  await advance("14 minutes");
  expect([kdc.entries.has("svc"), data("team/app")]).toEqual([false, published]);
  await advance("2 minutes");
  expect([logsIn("team/app", "svc"), data("team/app")]).toEqual([true, published]);
});

test("a write is not kept waiting while a long list of names is looked up", async () => {
  const { ask, server, kdc, run } = await startExternal("mit");
  await ask("team/app", ["svc"]);
  const { backend } = server.realm();
  const removal = backend.apply([{ _tag: "Remove", before: backend.principals.get("svc")! }]);
  kdc.reads.length = 0;
  kdc.beforeRead = Effect.yieldNow();
  const [, readsBefore] = await run(
    Effect.all([backend.lookUp(named(5000)), Effect.map(removal, () => kdc.reads.length)], {
      concurrency: 2,
    }),
  );
  expect([readsBefore < 5, kdc.reads.length]).toEqual([true, 50]);
});
