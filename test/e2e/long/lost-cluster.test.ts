import { randomBytes } from "node:crypto";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { api, type Manifest } from "../support/api.ts";
import { identity, recipient, tryRestore } from "../support/backup.ts";
import { createClient } from "../support/client.ts";
import { waitWarning } from "../support/events.ts";
import { kadminLocal } from "../support/exec.ts";
import { krbServer, principals, secret } from "../support/manifests.ts";
import { createNamespace, type Namespace, recreateNamespace } from "../support/namespace.ts";
import { openRunbook } from "../support/runbook.ts";
import { type S3Server, startS3 } from "../support/s3.ts";
import {
  backUpNow,
  createBackupVolume,
  FAR_OFF,
  rotateRealm,
  waitBackup,
} from "../support/scheduled-backups.ts";
import { waitReady } from "../support/status.ts";

// To the operator, a namespace that is deleted with its volumes and Secrets is a lost cluster.

const PASSWORD = "known only to the KDC";
const realmIdIn = (name: string) => name.split("_")[3];

let s3: S3Server;
beforeAll(async () => {
  s3 = await startS3({ tls: true });
});

const serverWith = (destination: object, spec: object = {}) =>
  krbServer("krb", {
    ...spec,
    backup: { schedule: FAR_OFF, recipients: [recipient], keep: 1, ...destination },
  });

const appIn = (ns: Namespace): Manifest => {
  const manifest = principals("app", "krb", ["app"]);
  return { ...manifest, metadata: { ...manifest.metadata, namespace: ns.name } };
};

async function deploy(ns: Namespace, ...manifests: Manifest[]): Promise<Manifest> {
  const applied: Manifest[] = [];
  for (const manifest of manifests) applied.push(await ns.apply(manifest));
  for (const object of applied)
    if (["KrbServer", "Principals"].includes(object.kind)) await waitReady(object);
  return ns.get("KrbServer", "krb");
}

/** Gives the realm what only a backup can bring back, and a way to see that it is back. */
async function useRealm(ns: Namespace) {
  const server = await deploy(ns, appIn(ns));
  await kadminLocal(server, `addprinc -pw "${PASSWORD}" person`);
  const keytab = await ns.get("Secret", "app");
  return async () => {
    const client = await createClient(ns);
    expect(await client.login(keytab, "app")).toContain("krbtgt/");
    expect(await client.loginByPassword(keytab, "person", PASSWORD)).toContain("krbtgt/");
  };
}

const WAYS = [
  "2. Restore the realm",
  "With early Principals",
  "With early Principals and the old realm Secret",
];

/** Follows the runbook's first step. `finish` takes one of its ways to restore, and goes on to the end. */
async function startRunbook(ns: Namespace, server: Manifest, destination: Manifest) {
  const runbook = await openRunbook("docs/runbooks/lost-cluster.md", {
    variables: { NAMESPACE: ns.name, SERVER: "krb" },
    files: {
      "identity.txt": identity,
      "destination.yaml": stringify(destination),
      "server.yaml": stringify(server),
      "principals.yaml": stringify(appIn(ns)),
    },
  });
  await runbook.through("1. Start the server");
  return {
    async finish(way: string, expectedBackup: string) {
      for (const heading of WAYS) {
        if (heading === way) expect(await runbook.through(way)).toContain(`Reading ${expectedBackup}`);
        else runbook.skip(heading);
      }
      expect(await runbook.toEnd()).toContain("1 of 1 login worked");
    },
  };
}

test("the runbook brings a rotated realm back from S3, in a cluster that was lost twice", async () => {
  const ns = await createNamespace("lost-s3");
  const server = serverWith({ s3: s3.spec("twice/") });
  await deploy(ns, s3.secret, server);
  const expectRealmBack = await useRealm(ns);
  const real = await waitBackup(await rotateRealm(ns), /_g2_/);

  await recreateNamespace(ns);
  const first = await waitBackup(await deploy(ns, s3.secret, server), /_empty/);
  await api.removeAndWait("Namespace", ns.name);

  const runbook = await startRunbook(ns, server, s3.secret);
  const second = await waitBackup(await ns.get("KrbServer", "krb"), /_empty/);
  expect(await s3.files("twice/")).toEqual([real, first, second]);
  await runbook.finish(WAYS[0], real);
  await expectRealmBack();

  const next = await waitBackup(
    await ns.get("KrbServer", "krb"),
    new RegExp(`_${realmIdIn(real)}_g2_\\w{8}\\.v1`),
  );
  expect(await s3.files("twice/")).toEqual([first, second, next]);
});

test("the runbook brings a realm back from a volume", async () => {
  const ns = await createNamespace("lost-volume");
  const volume = await createBackupVolume(ns);
  const { volumeName, ...claim } = (await ns.get("PersistentVolumeClaim", "backups")).spec;
  const reclaim = (persistentVolumeReclaimPolicy: string) =>
    api.patch("PersistentVolume", volumeName, { spec: { persistentVolumeReclaimPolicy } });
  await reclaim("Retain");
  onTestFinished(async () => {
    await reclaim("Delete");
  });
  const server = serverWith({ persistentVolumeClaim: { name: "backups" } });
  await deploy(ns, server);
  const expectRealmBack = await useRealm(ns);
  const real = await backUpNow(ns);
  expect(await volume.files()).toEqual([real]);

  await api.removeAndWait("Namespace", ns.name);
  await api.patch("PersistentVolume", volumeName, { spec: { claimRef: null } });
  const bound = {
    apiVersion: "v1",
    kind: "PersistentVolumeClaim",
    metadata: { name: "backups" },
    spec: { ...claim, volumeName },
  };
  await (await startRunbook(ns, server, bound)).finish(WAYS[0], real);
  await expectRealmBack();
});

/** A realm with a backup, and then a new one that has Principals and a backup of its own. */
async function loseAndStartAnew(prefix: string) {
  const ns = await createNamespace(`lost-${prefix}`);
  const server = serverWith({ s3: s3.spec(`${prefix}/`) });
  await deploy(ns, s3.secret, server);
  const expectRealmBack = await useRealm(ns);
  const real = await backUpNow(ns);

  await recreateNamespace(ns);
  await deploy(ns, s3.secret, server, appIn(ns));
  const interim = await backUpNow(ns);
  expect(await s3.files(`${prefix}/`)).toEqual([real, interim]);
  return { ns, server, real, interim, expectRealmBack };
}

test("a new realm that has Principals neither prunes nor hides the real backups", async () => {
  const { ns, server, real, expectRealmBack } = await loseAndStartAnew("early");
  await waitWarning(await ns.get("KrbServer", "krb"), "EarlierRealmFound", /restore krb --latest/);
  expect(await tryRestore(ns, "--latest")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Add --replace"),
  });
  await (await startRunbook(ns, server, s3.secret)).finish(WAYS[1], real);
  await expectRealmBack();
});

test("once that realm is lost too, the choice is left to --from", async () => {
  const { ns, server, real, interim, expectRealmBack } = await loseAndStartAnew("choice");
  await recreateNamespace(ns);
  await deploy(ns, s3.secret, server);
  expect(await tryRestore(ns, "--latest")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`Choose with --from. The newest of each: ${interim}, ${real}.`),
  });
  expect(await tryRestore(ns, "--from", `choice/${real}`)).toMatchObject({ code: 0 });
  await expectRealmBack();
});

test("a realm that starts again from the same realm Secret neither prunes nor hides the real backups", async () => {
  const ns = await createNamespace("lost-seed");
  const seed = secret("seed", { seed: randomBytes(32) });
  const server = serverWith({ s3: s3.spec("seed/") }, { realmSecretRef: { name: "seed" } });
  await deploy(ns, s3.secret, seed, server);
  const expectRealmBack = await useRealm(ns);
  const real = await backUpNow(ns);

  await recreateNamespace(ns);
  await deploy(ns, s3.secret, seed, server, appIn(ns));
  const interim = await backUpNow(ns);
  expect(realmIdIn(interim)).toBe(realmIdIn(real));
  expect(await s3.files("seed/")).toEqual([real, interim]);

  await (await startRunbook(ns, server, s3.secret)).finish(WAYS[2], real);
  await expectRealmBack();
  const next = await backUpNow(ns);
  expect(await s3.files("seed/")).toEqual([next]);
});
