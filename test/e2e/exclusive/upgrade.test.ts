import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { generateIdentity, identityToRecipient } from "age-encryption";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { Manifest } from "../support/api.ts";
import { cli } from "../support/cli.ts";
import { cluster, installedRelease, releaseImages } from "../support/cluster.ts";
import { eventually } from "../support/eventually.ts";
import { kadminLocal } from "../support/exec.ts";
import { BUILD_TIMEOUT, crdsIn, RELEASES, releaseTree } from "../support/history.ts";
import { principals } from "../support/manifests.ts";
import { createNamespace, type Namespace } from "../support/namespace.ts";
import { ROOT } from "../support/process.ts";
import { installRelease, reinstallOperator, uninstallOperator } from "../support/release.ts";
import {
  finishRotation,
  kdcKeys,
  kdcVersions,
  patch,
  secretOf,
  setDelay,
  waitRotation,
} from "../support/rotation.ts";
import { waitPodReady, waitReady } from "../support/status.ts";
import { lost } from "../support/surface.ts";
import { isInjected, labelledPod, tryPod } from "../support/webhook.ts";
import { installedCrds, replaceCrds } from "../upgrade/crds.ts";
import { commandFacts, readerFacts, servedMetrics } from "../upgrade/outputs.ts";
import {
  createReleasedRealm,
  HAND_PASSWORD,
  KDCS,
  MANY,
  OWN_PASSWORD,
  type ReleasedRealm,
  SERVER,
  ticketsFor,
} from "../upgrade/realm.ts";
import {
  dataOf,
  keysOf,
  NO_PAC,
  principalsAt,
  withoutPacFlag,
  withoutNewSettings,
} from "../upgrade/snapshot.ts";
import { startTraffic } from "../upgrade/traffic.ts";

const [AES256, AES128] = ["aes256-cts-hmac-sha1-96", "aes128-cts-hmac-sha1-96"];

// These tests follow one another: the first one upgrades, and the later ones change the realm.

describe.each(RELEASES)("after an upgrade from release %s", (release) => {
  const folder = mkdtempSync(join(tmpdir(), "upgrade-"));
  const [backup, identity] = [join(folder, "realm.age"), join(folder, "identity")];
  let foundCrds: Manifest[] = [];
  let ns: Namespace;
  let realm: ReleasedRealm;
  let before: Awaited<ReturnType<typeof observe>>;
  let traffic: Awaited<ReturnType<typeof startTraffic>>;

  const kdcPods = () => Promise.all(KDCS.map((name) => ns.get("Pod", name)));
  const imagesOf = (pods: Manifest[]) => [
    ...new Set(pods.flatMap(({ spec }) => spec.containers.map(({ image }: Manifest) => image))),
  ];

  async function observe() {
    const database = await principalsAt(ns, KDCS[0]!);
    await eventually(async () => expect(await principalsAt(ns, KDCS[1]!)).toEqual(database));
    return {
      database,
      keytabs: await dataOf(ns, realm.keytabSecrets),
      serverSecrets: await dataOf(ns, [`${SERVER}-realm`, `${SERVER}-admin`]),
      staged: await secretOf(realm.owners.staged),
      json: await readerFacts(ns, release),
      metrics: await servedMetrics(),
    };
  }

  /** Opens a cached ticket with the Secret's keytab, and gives the version of the key that it took. */
  async function accept(secret: Manifest, service: string, ccache: Buffer): Promise<number> {
    const options = { secret, files: { ccache }, args: [service] };
    const output = await realm.client.run('kvno --cached-only -k krb5.keytab "$1"', options);
    return Number(/kvno = (\d+), keytab entry valid/.exec(output)?.[1]);
  }

  beforeAll(async () => {
    if (installedRelease) throw new Error("this test upgrades to the current code: npm run sandbox -- up");
    const { kdcImage } = await releaseImages(release);
    expect(kdcImage, "the KDC pods are replaced only for an image of another name").not.toBe(
      cluster.kdcImage,
    );
    const crds = crdsIn(await releaseTree(release));
    foundCrds = await installedCrds(crds);
    await uninstallOperator();
    await replaceCrds(crds);
    await installRelease(release);

    ns = await createNamespace("upgrade");
    realm = await createReleasedRealm(ns, release);
    const key = await generateIdentity();
    writeFileSync(identity, `${key}\n`);
    await cli(["backup", SERVER, "-n", ns.name, "-o", backup, "-r", await identityToRecipient(key)], {
      release,
    });
    before = await observe();
    expect(imagesOf(await kdcPods())).toEqual([kdcImage]);
    expect(await installedCrds(crds)).toMatchObject(crds);
    traffic = await startTraffic(realm.client);
  }, BUILD_TIMEOUT);

  // The end of the file installs the current chart, also after a failure.
  afterAll(async () => {
    rmSync(folder, { recursive: true });
    await replaceCrds(foundCrds);
    if (!process.env.KRB_TEST_KEEP) await ns?.dispose();
  });

  test("the CRDs are the current ones, and every KDC pod is replaced and ready", async () => {
    await reinstallOperator();
    expect(await installedCrds(crdsIn(ROOT))).toMatchObject(crdsIn(ROOT));
    await eventually(async () => expect(imagesOf(await kdcPods())).toEqual([cluster.kdcImage]));
    for (const pod of await kdcPods()) await waitPodReady(pod);
    await waitReady(realm.server);
  });

  test("the upgrade brings the webhook", async () => {
    await eventually(async () => expect(isInjected(await tryPod(ns, labelledPod()))).toBe(true));
  });

  test("no key, version or keytab has changed, and of the flags and krb5.conf only what gokrb5 and a dead node need", async () => {
    // A status from before the upgrade proves nothing. One for a new generation is the new operator's.
    await Promise.all(
      Object.values(realm.owners).map(async (owner) => waitReady(await setDelay(owner, "2h"))),
    );
    for (const name of [...MANY, "krbtgt/EXAMPLE.COM", "revoked", "hand-made", "person"]) {
      expect(keysOf(before.database[name]!), name).not.toEqual([]);
    }
    // The server may gain principals and Secret keys of its own.
    for (const pod of KDCS) {
      await eventually(async () => {
        const database = await principalsAt(ns, pod);
        expect(withoutPacFlag(database)).toMatchObject(withoutPacFlag(before.database));
        expect(["HTTP/web", "hand-made"].map((name) => database[name]!.includes(NO_PAC))).toEqual([
          true,
          false,
        ]);
      });
    }
    expect(await dataOf(ns, Object.keys(before.serverSecrets))).toMatchObject(before.serverSecrets);
    expect(withoutNewSettings(await dataOf(ns, realm.keytabSecrets))).toEqual(
      withoutNewSettings(before.keytabs),
    );
  });

  test("every keytab and password logs in", async () => {
    const { client } = realm;
    const secret = await ns.get("Secret", "cluster-keytab");
    await client.loginByPassword(secret, "client1", "mypass");
    await client.loginByPassword(secret, "person", OWN_PASSWORD);
    await client.loginByPassword(secret, "hand-made", HAND_PASSWORD);
    await client.login(await ns.get("Secret", "retained"), "retained");
    const owners = Object.values(realm.owners).map(({ metadata }) => metadata.name);
    const tally = JSON.parse(await cli(["check", ...owners, "-n", ns.name, "-o", "json"]));
    expect(tally).toMatchObject({ failed: 0, problems: [] });
    expect(tally.passed).toBeGreaterThan(MANY.length * KDCS.length);
  });

  test("status, check and keytab print every JSON path and type that they did", async () => {
    const rare = ["check .problems[].kdcs[]: string", "status .retainedSecrets[].name: string"];
    expect(before.json).toEqual(expect.arrayContaining(rare));
    expect(lost(before.json, await readerFacts(ns))).toEqual([]);
  });

  test("the staged rotation is still staged, and ends with the key that was published", async () => {
    const { server, client, owners } = realm;
    await waitRotation(owners.staged, { phase: "Staged" });
    expect(await kdcVersions(server, "HTTP/web")).toEqual([1]);
    await finishRotation(owners.staged);
    expect(await kdcVersions(server, "HTTP/web")).toEqual([1, 2]);
    await eventually(async () => {
      const tickets = await ticketsFor(client, before.staged, "alice", "HTTP/web");
      expect(await accept(before.staged, "HTTP/web", tickets)).toBe(2);
    });
  });

  test("with KeepType, a rotation that was staged goes on to the first type, under the same version", async () => {
    const { server, client, owners } = realm;
    await patch(owners.returning, { spec: { rotation: { strategy: "KeepType" } } });
    await finishRotation(owners.returning);
    expect(await kdcKeys(server, "returning")).toEqual([`2 ${AES256}`, `1 ${AES256}`]);
    await eventually(async () => client.login(await secretOf(owners.returning), "returning"));
  });

  test("no login failed twice running, from before the upgrade to the end of the rotation", async () => {
    const rounds = await traffic.stop();
    const retried = rounds.filter(({ outcome }) => outcome === "retried").length;
    const pause = Math.max(...rounds.slice(1).map(({ time }, at) => time - rounds[at]!.time));
    console.log(`${rounds.length} rounds, ${retried} second tries, at most ${pause.toFixed(1)} s apart`);
    expect(rounds.filter(({ outcome }) => outcome !== "ok" && outcome !== "retried")).toEqual([]);
    // A login that hangs until a KDC is back would hide an outage.
    expect(pause).toBeLessThan(15);
  });

  test("old tickets are accepted, and an old ticket-granting ticket gets new ones", async () => {
    const { server, client, owners, tickets } = realm;
    expect(await kdcVersions(server, "rotated")).toEqual([1, 2]);
    const secret = await secretOf(owners.rotated);
    expect(await accept(secret, "rotated", tickets.rotated)).toBe(1);
    expect(await accept(await secretOf(owners.staged), "HTTP/web", tickets.staged)).toBe(1);
    const fresh = await client.run("kvno -k krb5.keytab rotated", {
      secret,
      files: { ccache: tickets.staged },
    });
    expect(fresh).toContain("kvno = 2, keytab entry valid");
  });

  test("the revoked principal is still disabled, and comes back with the same keys", async () => {
    const { client, beforeRevocation } = realm;
    await expect(client.login(beforeRevocation, "revoked")).rejects.toThrow("credentials have been revoked");
    const owner = await waitReady(await ns.apply(principals("shrunk", SERVER, ["kept", "revoked"])));
    expect(keysOf((await principalsAt(ns, KDCS[0]!)).revoked!)).toEqual(keysOf(before.database.revoked!));
    await eventually(() => client.login(beforeRevocation, "revoked"));
    await client.login(await secretOf(owner), "revoked");
  });

  test("a key on the second type rotates again, and rotate prints every JSON path and type that it did", async () => {
    const rotation = { strategy: "KeepType", propagationDelay: "0s" };
    await waitReady(await patch(realm.owners.rotated, { spec: { rotation } }));
    const output = await cli(["rotate", "rotated", "-n", ns.name, "--wait", "-o", "json"]);
    expect(await kdcKeys(realm.server, "rotated")).toEqual([`3 ${AES256}`, `2 ${AES128}`, `1 ${AES256}`]);
    expect(lost(commandFacts("rotate", realm.rotation), commandFacts("rotate", output))).toEqual([]);
  });

  test("every metric and label is still served", async () => {
    expect(before.metrics).toContain("krb_operator_kadmin_duration_seconds_count{operation}");
    expect(lost(before.metrics, await servedMetrics())).toEqual([]);
  });

  test("the release's realm Secret is the first generation, and rotating it changes no keytab and ends no ticket", async () => {
    const { client, owners, tickets } = realm;
    const keytabs = await dataOf(ns, realm.keytabSecrets);
    const { rotation } = JSON.parse(
      await cli(["rotate", "--realm", SERVER, "-n", ns.name, "--wait", "-o", "json"]),
    );
    expect(rotation).toMatchObject({ generation: 2, olderGenerations: [1] });
    expect(await dataOf(ns, realm.keytabSecrets)).toEqual(keytabs);
    await client.run("kvno returning", {
      secret: await secretOf(owners.rotated),
      files: { ccache: tickets.staged },
    });
  });

  test("the release's backup restores, and brings back a hand-made principal that was deleted since", async () => {
    const { server, client, owners } = realm;
    await kadminLocal(server, "delprinc -force hand-made");
    expect(await kadminLocal(server, "getprinc hand-made")).toContain("does not exist");
    const keytabs = await dataOf(ns, realm.keytabSecrets);

    await cli(["restore", SERVER, "-n", ns.name, "-f", backup, "-i", identity, "--replace"]);
    // The operator puts back the keys and the principal that came after the backup.
    await eventually(async () => {
      for (const pod of KDCS) {
        const database = await principalsAt(ns, pod);
        const [now, was] = [database, before.database].map(withoutPacFlag);
        for (const name of ["hand-made", "person", ...MANY]) expect(now[name]).toEqual(was[name]);
        expect(database.rotated).toContainEqual(expect.stringMatching(/^key 3 /));
        expect(database.revoked).not.toContain("flag DISALLOW_ALL_TIX");
      }
    });
    const secret = await secretOf(owners.rotated);
    await client.loginByPassword(secret, "hand-made", HAND_PASSWORD);
    await client.loginByPassword(secret, "person", OWN_PASSWORD);
    await client.login(secret, "rotated");
    expect(await dataOf(ns, realm.keytabSecrets)).toEqual(keytabs);
  });
});
