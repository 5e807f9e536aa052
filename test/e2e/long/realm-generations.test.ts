import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { leakFrom } from "../realm-keys/leak.ts";
import { createFullRealm, type FullRealm, KRBTGT, masterVersions, PASSWORDS } from "../realm-keys/realm.ts";
import { failuresIn, startLogins } from "../realm-keys/traffic.ts";
import { backUp, restore } from "../support/backup.ts";
import { waitWarning } from "../support/events.ts";
import { consistently, eventually } from "../support/eventually.ts";
import { krbServer, principals, secret, secretText } from "../support/manifests.ts";
import { createNamespace } from "../support/namespace.ts";
import { changeServer, inKdc, replacePod } from "../support/realm.ts";
import { loginAt, servingOf } from "../support/replicas.ts";
import { annotate, kdcVersions, waitRotation } from "../support/rotation.ts";
import { waitReady, waitReason } from "../support/status.ts";
import { copyDatabase, putCopyBack, signalPollLoop } from "../support/volume.ts";
import { createWorkbench } from "../support/workbench.ts";

const SHORT_TICKETS = { tickets: { maxLifetime: "5s" } };

const waitSeeds = ({ ns }: Pick<FullRealm, "ns">, ...keys: string[]) =>
  eventually(async () =>
    expect(Object.keys((await ns.get("Secret", "krb-realm")).data)).toEqual([...keys, "state"]),
  );

test.concurrent(
  "a scheduled rotation ends without the first seed, and a lost volume and an older backup still work",
  async () => {
    const realm = await createFullRealm("schedule", SHORT_TICKETS);
    const { ns, server } = realm;
    const [contents, older] = [await realm.contents(), await backUp(ns)];

    const never = { schedule: "0 0 29 2 *", duration: "1s" };
    await changeServer(ns, "krb", { rotation: { every: "1s", window: never } });
    await waitRotation(server, { generation: 1, nextTime: expect.stringContaining("-02-29T00:00:00Z") });
    const age = Math.floor(
      (Date.now() - Date.parse((await ns.get("Secret", "krb-realm")).metadata.creationTimestamp)) / 1000,
    );
    await changeServer(ns, "krb", { rotation: { every: `${age + 3}s`, window: null } });
    await waitRotation(server, { generation: 2 });
    await changeServer(ns, "krb", { rotation: null });
    await waitSeeds(realm, "seed-2");
    await eventually(async () => expect([...new Set(await kdcVersions(server, KRBTGT))]).toEqual([2]));

    await replacePod(ns, "krb-0", "data-krb-0");
    await waitReady(server);
    await realm.expectLogins();
    await expect(realm.expectOwnPasswords()).rejects.toThrow();

    await restore(ns, older);
    await Promise.all([realm.expectLogins(), realm.expectOwnPasswords()]);
    await waitSeeds(realm, "seed-2");
    expect(await realm.contents()).toEqual(contents);

    const elsewhere = await createNamespace("elsewhere");
    await waitReady(
      await elsewhere.apply(
        krbServer("krb", { grants: [{ namespaces: [ns.name], principals: ["*", "*/*"] }] }),
      ),
    );
    await restore(elsewhere, await backUp(ns), []);
    await loginAt(
      elsewhere,
      "krb-0",
      "generated",
      secretText(await ns.get("Secret", "passwords"), "generated"),
    );
    await loginAt(
      elsewhere,
      "krb-0",
      "admin/admin",
      secretText(await ns.get("Secret", "krb-admin"), "krb5_pass"),
    );
  },
);

test.concurrent("a backup from before a rekey brings no leaked key back", async () => {
  const realm = await createFullRealm("undo-rekey");
  await realm.kadmin(...Array(3).fill(`cpw -randkey -keepold ${KRBTGT}`));
  const leak = await leakFrom(realm);
  await replacePod(realm.ns, "krb-0", "data-krb-0");
  await realm.request("rekey");
  await waitSeeds(realm, "seed-2");

  await restore(realm.ns, leak.file);
  await waitSeeds(realm, "seed-2");
  await realm.expectLogins();
  expect(await leak.uses()).toMatchObject({ ticket: false, adminTicket: false });
  // Alice got a first password when the volume was lost, and the rekey made that later than her leaked one.
  expect(await leak.keysInUse()).toEqual(["manual", "static"]);
});

test.concurrent(
  "an older copy of the realm Secret changes nothing, and a backup of its time brings the realm back to it",
  async () => {
    const realm = await createFullRealm("older-secret", { replicas: 2 });
    const { ns, server } = realm;
    const [first, older] = [await ns.get("Secret", "krb-realm"), await backUp(ns)];
    const contents = await realm.contents();
    await realm.request("rotate");
    const second = await ns.get("Secret", "krb-realm");
    const putBack = ({ data }) =>
      ns.patch("Secret", "krb-realm", { data: { "seed-2": null, state: null, ...data } });

    await putBack(first);
    await waitReason(server, "RealmSecretOutdated");
    await consistently(async () => expect(await servingOf(ns, "krb")).toHaveLength(2), 15_000);
    await realm.expectLogins();
    await putBack(second);
    await waitReady(server);

    await ns.patch("KrbServer", "krb", { metadata: { annotations: null } });
    await ns.remove("Secret", "krb-realm");
    await waitReason(server, "RealmSecretMissing");
    await restore(ns, older);
    for (const pod of ["krb-0", "krb-replica-0"])
      await eventually(() => loginAt(ns, pod, "manual", PASSWORDS.manual));
    await waitRotation(server, { generation: 1 });
    await eventually(() => realm.expectLogins());
    expect(await realm.contents()).toEqual(contents);
  },
);

test.concurrent(
  "a volume from before a rotation is converted while its seed is kept, and is set aside afterwards",
  async () => {
    for (const isKept of [true, false]) {
      const realm = await createFullRealm("older-volume", isKept ? {} : SHORT_TICKETS);
      const { ns, server } = realm;
      await copyDatabase(ns, "krb-0");
      await realm.request("rotate");
      if (!isKept) await waitSeeds(realm, "seed-2");
      await putCopyBack(ns, "krb-0");
      await waitWarning(
        server,
        "DatabaseOutdated",
        isKept ? /is now under the present master key/ : /no longer has its master key/,
      );
      await eventually(() => realm.expectLogins());
      expect(await realm.standing("manual")).toBe(isKept ? "enabled" : "absent");
      await ns.dispose();
    }
  },
);

test.concurrent("a replica that misses a whole rotation catches up by itself", async () => {
  const realm = await createFullRealm("missed", { replicas: 2 });
  const { ns } = realm;
  await signalPollLoop(ns, "krb-replica-0", "STOP");
  await realm.kadmin("addprinc -randkey behind");
  await eventually(async () => expect(await servingOf(ns, "krb")).toEqual(["krb-0"]));
  await annotate(realm.server, "rotate", "now");
  await eventually(async () =>
    expect((await ns.get("KrbServer", "krb")).status.rotation).toMatchObject({
      phase: "Idle",
      generation: 2,
    }),
  );
  await signalPollLoop(ns, "krb-replica-0", "CONT");
  await eventually(async () => expect(await servingOf(ns, "krb")).toHaveLength(2));
  await loginAt(ns, "krb-replica-0", "manual", PASSWORDS.manual);
  expect(masterVersions(await inKdc(ns, "krb-replica-0", "kdb5_util list_mkeys"))).toEqual([2]);
});

test.concurrent(
  "with realmSecretRef, the user adds each seed, and the operator never writes that Secret",
  async () => {
    const ns = await createNamespace("own-seed");
    await ns.apply(secret("own", { seed: randomBytes(32) }));
    const server = await waitReady(
      await ns.apply(krbServer("krb", { realmSecretRef: { name: "own" }, ...SHORT_TICKETS })),
    );
    await waitReady(
      await ns.apply(principals("app", "krb", [{ name: "app", secret: { type: "KeytabAndPassword" } }])),
    );
    const password = secretText(await ns.get("Secret", "app"), "app");
    const older = await backUp(ns);
    const edit = (data: object) => ns.patch("Secret", "own", { data });

    await annotate(server, "rotate", "now");
    await waitRotation(server, {
      phase: "Idle",
      generation: 1,
      message: expect.stringContaining("under the key seed-2"),
    });
    await edit({ "seed-2": (await ns.get("Secret", "own")).data.seed });
    await consistently(
      async () =>
        expect((await ns.get("KrbServer", "krb")).status.rotation.lastHandledRotate).toBeUndefined(),
      3000,
    );
    const written = await edit({ "seed-2": randomBytes(32).toString("base64") });
    const { status } = await waitRotation(server, {
      phase: "Idle",
      generation: 2,
      message: expect.stringMatching(/^Remove seed from/),
    });
    expect((await ns.get("Secret", "own")).metadata.resourceVersion).toBe(written.metadata.resourceVersion);
    expect(Object.keys((await ns.get("Secret", "krb-realm-state")).data)).toEqual(["state"]);

    const [, id] = /the value (\w+)\.$/.exec(status.rotation.message)!;
    await edit({ seed: null, id: Buffer.from(`${id}\n`).toString("base64") });
    await ns.patch("KrbServer", "krb", { metadata: { annotations: null } });
    await ns.remove("Secret", "krb-realm-state");
    await replacePod(ns, "krb-0", "data-krb-0");
    await loginAt(ns, "krb-0", "app", password);

    await expect(restore(ns, older, [])).rejects.toThrow("is your own (spec.realmSecretRef)");
    await restore(ns, older);
    await loginAt(ns, "krb-0", "app", password);
    await waitRotation(server, { generation: 2 });
  },
);

test("a realm of 6,000 principals rotates and is rekeyed while its clients log in", async () => {
  const bench = await createWorkbench("large", { replicas: 2 });
  const { ns, server, client } = bench;
  const app = await bench.publish("app", ["app", "HTTP/web"]);
  for (let at = 0; at < 5; at++)
    await bench.publish(
      `many-${at}`,
      Array.from({ length: 1000 }, (_, one) => `user-${at}-${one}`),
    );
  await bench.kadmin(...Array.from({ length: 1000 }, (_, one) => `addprinc -randkey manual-${one}`));
  const timed = async (kind: "rotate" | "rekey", expected: object) => {
    const began = Date.now();
    await waitRotation(await annotate(server, kind, "now"), { phase: "Idle", ...expected });
    console.log(`The ${kind} took ${Math.round((Date.now() - began) / 1000)} s`);
  };

  const traffic = await startLogins(client, app, "app", "HTTP/web");
  await timed("rotate", { lastHandledRotate: "now" });
  expect(failuresIn(await traffic.stop())).toEqual([]);
  await timed("rekey", { lastHandledRekey: "now", exposed: { count: 1000 } });
  await client.login(await ns.get("Secret", "many-4"), "user-4-999");
  expect(await kdcVersions(server, "user-4-999")).toEqual([2]);
});
