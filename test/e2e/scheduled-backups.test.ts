import { expect, test } from "vitest";
import { recipient, tryRestore } from "./support/backup.ts";
import { waitWarning } from "./support/events.ts";
import { krbServer } from "./support/manifests.ts";
import { createNamespace } from "./support/namespace.ts";
import { leaderPod, operatorEndpoint, operatorLogs } from "./support/operator.ts";
import { S3_KEYS, startS3 } from "./support/s3.ts";
import { backUpNow, createBackupVolume, FAR_OFF, waitBackup } from "./support/scheduled-backups.ts";
import { waitStatus } from "./support/status.ts";
import { createWorkbench } from "./support/workbench.ts";

const settings = { schedule: FAR_OFF, recipients: [recipient], keep: 2 };

test.concurrent(
  "backups go to S3 behind a private CA, the newest are kept, and the latest restores",
  async () => {
    const [s3, { ns, ...realm }] = await Promise.all([startS3({ tls: true }), createWorkbench("to-s3")]);
    await realm.kadmin("addprinc -randkey by-hand");
    await ns.apply(s3.secret);
    const setS3 = (spec: object) =>
      ns.patch("KrbServer", "krb", { spec: { backup: { ...settings, s3: spec } } });

    const server = await setS3({ ...s3.spec("a/"), caSecretRef: undefined });
    const failing = await waitStatus(server, ({ status }) =>
      expect(status.backup?.message).toContain("caSecretRef"),
    );
    expect(failing.status.processed).toBe(true);
    await waitWarning(server, "BackupFailed", /caSecretRef/);

    await setS3(s3.spec("a/"));
    const names = [await waitBackup(server), await backUpNow(ns), await backUpNow(ns)];
    expect(await s3.files("a/")).toEqual(names.slice(1));
    const { backup } = (await ns.get("KrbServer", "krb")).status;
    expect(backup.message).toBeUndefined();
    const metrics = await operatorEndpoint(await leaderPod(), "/metrics");
    const oldest = Number(/^krb_operator_last_backup_timestamp_seconds (\d+)/m.exec(metrics)![1]);
    expect(oldest).toBeGreaterThan(0);
    expect(oldest).toBeLessThanOrEqual(Date.parse(backup.lastSuccessTime) / 1000);

    await realm.kadmin("delprinc -force by-hand");
    expect(await tryRestore(ns, "--latest")).toMatchObject({
      code: 0,
      stderr: expect.stringContaining(names[2]!),
    });
    expect(await realm.standing("by-hand")).toBe("enabled");
    const said = (await operatorLogs()) + JSON.stringify([failing, await ns.list("Event")]);
    for (const key of Object.values(S3_KEYS)) expect(said).not.toContain(key);
  },
);

test.concurrent(
  "backups go to a volume claim, beside other files, and one restores by its name",
  async () => {
    const { ns, ...realm } = await createWorkbench("to-volume");
    const volume = await createBackupVolume(ns);
    await volume.run("touch notes.txt");
    await realm.kadmin("addprinc -randkey early");
    const backup = { ...settings, persistentVolumeClaim: { name: "backups" } };
    const first = await waitBackup(await ns.patch("KrbServer", "krb", { spec: { backup } }));
    await realm.kadmin("addprinc -randkey late");
    const second = await backUpNow(ns);
    expect(await volume.files()).toEqual(["notes.txt", first, second]);

    expect(await tryRestore(ns, "--from", first, "--replace")).toMatchObject({ code: 0 });
    expect([await realm.standing("early"), await realm.standing("late")]).toEqual(["enabled", "absent"]);
  },
);

test("the API server refuses a backup that could never be taken", async () => {
  const ns = await createNamespace("backup-spec");
  const s3 = { endpoint: "https://s3.example.com", bucket: "b", credentialsSecretRef: { name: "s3" } };
  const apply = (more: object) =>
    ns.apply(krbServer("krb", { backup: { ...settings, s3, ...more } }), { dryRun: true });
  await apply({});
  for (const [more, message] of [
    [{ s3: undefined }, "exactly one of s3 and persistentVolumeClaim"],
    [{ persistentVolumeClaim: { name: "b" } }, "exactly one of s3 and persistentVolumeClaim"],
    [{ recipients: [] }, "at least 1"],
    [{ recipients: ["ssh-ed25519 AAAA"] }, "an age public key"],
    [{ keep: 0 }, "keep"],
    [{ s3: { ...s3, endpoint: "https://user:password@s3.example.com" } }, "a URL without a path"],
    [{ s3: { ...s3, prefix: "../other/" } }, "such as prod/kerberos/"],
  ] as const) {
    await expect(apply(more)).rejects.toThrow(message);
  }
});
