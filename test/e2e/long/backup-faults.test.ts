import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import type { Manifest } from "../support/api.ts";
import { recipient, tryRestore } from "../support/backup.ts";
import { clientPodSpec } from "../support/client.ts";
import { krbServer } from "../support/manifests.ts";
import { createNamespace } from "../support/namespace.ts";
import { createRealm } from "../support/realm.ts";
import { reinstallOperator } from "../support/release.ts";
import { startS3 } from "../support/s3.ts";
import {
  backUpNow,
  createBackupVolume,
  FAR_OFF,
  newRecipient,
  waitBackup,
} from "../support/scheduled-backups.ts";
import { waitReady, waitStatus } from "../support/status.ts";

const settings = { schedule: FAR_OFF, recipients: [recipient], keep: 1 };
const onClaim = (name: string) => ({ backup: { ...settings, persistentVolumeClaim: { name } } });

const waitMessage = (server: Manifest, text: string) =>
  waitStatus(server, ({ status }) => expect(status.backup?.message).toContain(text));

test.concurrent("two servers keep their own backups under one prefix, on the schedule", async () => {
  const [s3, ns] = await Promise.all([startS3({ tls: false }), createNamespace("shared")]);
  await ns.apply(s3.secret);
  const backup = { ...settings, s3: s3.spec("shared/") };
  const { server: other } = await createRealm(ns, "other", { backup }, ["other"]);
  const kept = await waitBackup(other);
  const { server } = await createRealm(ns, "krb", { backup: { ...backup, schedule: "* * * * *" } }, ["app"]);
  const first = await waitBackup(server);
  await waitBackup(server, /./, first);
  const { lastSuccessTime, nextTime } = (await ns.get("KrbServer", "krb")).status.backup;
  expect(Date.parse(nextTime)).toBe((Math.floor(Date.parse(lastSuccessTime) / 60_000) + 1) * 60_000);

  const last = await waitBackup(await ns.patch("KrbServer", "krb", { spec: { backup } }));
  expect(await s3.files("shared/")).toEqual([last, kept]);
  for (const [flags, said] of [
    [["--from", "absent.age"], "has no file absent.age"],
    [["--latest"], `Reading ${last}`],
  ] as const) {
    expect(await tryRestore(ns, ...flags)).toMatchObject({ code: 1, stderr: expect.stringContaining(said) });
  }

  const closed = { s3: { endpoint: backup.s3.endpoint.replace(/^http:\/\/s3/, "http://absent") } };
  const failing = await waitMessage(
    await ns.patch("KrbServer", "krb", { spec: { backup: closed } }),
    "Check the host name",
  );
  expect(failing.status.processed).toBe(true);
  expect(await tryRestore(ns, "--latest")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("krb-restore cannot reach it"),
  });
});

test.concurrent(
  "a mistyped recipient, a full volume and a dump that fails its check leave the last backup alone",
  async () => {
    const ns = await createNamespace("spoiled");
    const volume = await createBackupVolume(ns, { storageClassName: "limited", storage: "1Mi" });
    const { server } = await createRealm(ns, "krb", onClaim("backups"), ["app"]);
    const good = await backUpNow(ns);
    const makeDue = async () =>
      ns.patch("KrbServer", "krb", { spec: { backup: { recipients: [recipient, await newRecipient()] } } });

    const mistyped = { backup: { recipients: [recipient, recipient.slice(0, -1)] } };
    await waitMessage(
      await ns.patch("KrbServer", "krb", { spec: mistyped }),
      "Recipient 2 is not an age public key",
    );

    await volume.run("head -c 2M /dev/zero >filler || true");
    const full = await waitMessage(await makeDue(), "No space left on device");
    expect(full.status).toMatchObject({ processed: true, backup: { lastName: good } });
    expect(await volume.files()).toEqual(["filler", good]);

    const { data } = await ns.get("Secret", "krb-realm");
    await ns.patch("Secret", "krb-realm", { data: { seed: randomBytes(32).toString("base64") } });
    await waitMessage(await makeDue(), "does not belong to its realm Secret");
    await volume.run("rm filler");
    expect(await volume.files()).toEqual([good]);

    await ns.patch("Secret", "krb-realm", { data });
    const next = await waitBackup(server, /./, good);
    expect(await volume.files()).toEqual([next]);
  },
);

test.concurrent(
  "a claim that cannot serve, and a pod of someone else's, are named and left alone",
  async () => {
    const ns = await createNamespace("claims");
    const server = await waitReady(await ns.apply(krbServer("krb")));
    expect((await tryRestore(ns, "--latest")).stderr).toContain("has no spec.backup");
    const use = (name: string) => ns.patch("KrbServer", "krb", { spec: onClaim(name) });
    await waitMessage(await use("absent"), "The volume claim absent does not exist");
    await waitMessage(await use("data-krb-0"), "is a KDC's own");

    await createBackupVolume(ns);
    const foreign = await ns.apply({
      kind: "Pod",
      metadata: { name: "krb-backup" },
      spec: clientPodSpec({}),
    });
    await waitMessage(await use("backups"), "belongs to something else");
    expect((await ns.get("Pod", "krb-backup")).metadata.uid).toBe(foreign.metadata.uid);
    await ns.remove("Pod", "krb-backup");
    await waitBackup(server);

    const spec = {
      storageClassName: "absent",
      accessModes: ["ReadWriteOnce"],
      resources: { requests: { storage: "1Mi" } },
    };
    await ns.apply({ kind: "PersistentVolumeClaim", metadata: { name: "unbound" }, spec });
    const waiting = await waitMessage(await use("unbound"), "The volume claim unbound is not bound yet");
    expect(waiting.status.processed).toBe(true);
    await waitStatus(await ns.patch("KrbServer", "krb", { spec: { backup: null } }), ({ status }) =>
      expect(status.backup).toBeUndefined(),
    );
  },
);

test("an operator that is confined to a namespace takes backups to both kinds of destination", async () => {
  const [s3, ns] = await Promise.all([startS3({ tls: true }), createNamespace("confined")]);
  const [volume] = await Promise.all([createBackupVolume(ns), ns.apply(s3.secret)]);
  await reinstallOperator({ namespaces: [ns.name], replicas: 1 });
  const onVolume = await ns.apply(krbServer("krb", onClaim("backups")));
  const inBucket = await ns.apply(krbServer("other", { backup: { ...settings, s3: s3.spec("confined/") } }));
  const names = [await waitBackup(onVolume), await waitBackup(inBucket)];
  expect([...(await volume.files()), ...(await s3.files("confined/"))]).toEqual(names);
});
