import { beforeAll, expect, test } from "vitest";
import { leakFrom } from "./realm-keys/leak.ts";
import {
  createFullRealm,
  type FullRealm,
  KRBTGT,
  masterVersions,
  PASSWORDS,
  TRUSTS,
  trustSecret,
} from "./realm-keys/realm.ts";
import { failuresIn, startLogins } from "./realm-keys/traffic.ts";
import { cli } from "./support/cli.ts";
import { eventually } from "./support/eventually.ts";
import { GROUP, secretText } from "./support/manifests.ts";
import { changeServer, inKdc } from "./support/realm.ts";
import { loginAt, podsOf } from "./support/replicas.ts";
import { kdcVersions } from "./support/rotation.ts";
import { waitStatus } from "./support/status.ts";

let realm: FullRealm;

beforeAll(async () => {
  realm = await createFullRealm("realm-keys", { replicas: 2 });
});

const rotateRealm = (...flags: string[]) =>
  cli(["rotate", "--realm", "krb", "-n", realm.ns.name, "--wait", ...flags]);
const masterKeysAt = async (pod: string) =>
  masterVersions(await inKdc(realm.ns, pod, "kdb5_util list_mkeys"));

test("a rotation changes the realm's own keys, fails no login, and changes nothing of a tenant's", async () => {
  const { ns, server, client, app, kadmin } = realm;
  const ticket = Buffer.from(
    await client.run("kinit -k -t krb5.keytab app && base64 -w0 ccache", { secret: app }),
    "base64",
  );
  await kadmin(`cpw -randkey -keepold ${KRBTGT}`, `cpw -randkey -keepold ${KRBTGT}`);
  await inKdc(ns, "krb-0", 'printf "added\\nadded\\n" | kdb5_util add_mkey');
  await eventually(async () => expect(await masterKeysAt("krb-replica-0")).toEqual([2, 1]));
  const pods = async () =>
    (await podsOf(ns, "krb")).map(({ metadata, status }) => [
      metadata.uid,
      status.containerStatuses.map((one) => one.restartCount),
    ]);
  const before = { contents: await realm.contents(), pods: await pods() };
  const oldAdmin = secretText(await ns.get("Secret", "krb-admin"), "krb5_pass");
  const traffic = await startLogins(client, app, "app", "HTTP/web");

  const { rotation } = JSON.parse(await rotateRealm("-o", "json"));

  expect(failuresIn(await traffic.stop())).toEqual([]);
  expect(rotation).toMatchObject({ phase: "Idle", generation: 2, olderGenerations: [1] });
  expect(rotation.message).toMatch(/^Generation 1 is kept for tickets, until/);
  expect({ contents: await realm.contents(), pods: await pods() }).toEqual(before);
  expect([...new Set(await kdcVersions(server, KRBTGT))]).toEqual([1, 2, 3, 4]);
  expect([...new Set(await kdcVersions(server, "kadmin/changepw"))]).toEqual([1, 2]);
  for (const pod of ["krb-0", "krb-replica-0"])
    await eventually(async () => expect(await masterKeysAt(pod)).toEqual([3]));
  await client.run("kvno HTTP/web", { secret: app, files: { ccache: ticket } });
  await Promise.all([realm.expectLogins(), realm.expectOwnPasswords()]);
  await expect(client.loginByPassword(app, "admin/admin", oldAdmin)).rejects.toThrow("Password incorrect");

  const { data, metadata } = await ns.get("Secret", "krb-realm");
  expect([Object.keys(data), metadata.annotations[`${GROUP}/format`]]).toEqual([
    ["seed", "seed-2", "state"],
    "2",
  ]);
  // kadmind and the operator both write under the new master key, and the replica follows.
  await kadmin("addprinc -pw first passing");
  await eventually(() => loginAt(ns, "krb-replica-0", "passing", "first"));
  await client.run("kpasswd passing", { secret: app, stdin: "first\nsecond\nsecond\n" });
  await eventually(() => loginAt(ns, "krb-replica-0", "passing", "second"));
  await kadmin("delprinc -force passing");
  await client.login(await realm.publish("later", ["later"]), "later");
});

test("after a rekey, the old realm Secret and a backup give only what the status lists", async () => {
  const { ns, server, client, app, kadmin } = realm;
  await ns.apply(trustSecret("the first password"));
  await changeServer(ns, "krb", { trusts: TRUSTS });
  // What someone who had the admin's password could have left behind.
  await kadmin(
    "addprinc -randkey kiprop/intruder",
    "addprinc -randkey kadmin/intruder",
    "cpw -randkey kadmin/admin",
  );
  await kadmin("setstr K/M krb-operator/generation 99", `modprinc -kvno 65535 kadmin/changepw`);
  // The tickets that leak must be of a replica that has these changes too.
  await eventually(() => inKdc(ns, "krb-replica-0", "kdb5_util tabdump keyinfo | grep 'changepw.*65535'"));
  const leak = await leakFrom(realm);
  const forged = leak.forge(await ns.get("Secret", "app"), "forged");
  const before = await leak.uses();
  expect(before).toMatchObject({ ticket: true, adminTicket: true });
  expect(before.logins).toEqual(
    expect.arrayContaining(["admin/admin", "app", "bob", "kiprop/intruder", "paused", "retained"]),
  );

  const printed = await rotateRealm("--rekey");

  await realm.expectLogins();
  await realm.expectOwnPasswords();
  expect(await leak.uses()).toEqual({
    logins: ["alice", "manual", "static"],
    ticket: false,
    adminTicket: false,
  });
  const trust = "krbtgt/EXAMPLE.COM@OTHER.EXAMPLE";
  const kept = ["alice", "kadmin/intruder", "kiprop/intruder", trust, "manual", "static"];
  expect(await leak.keysInUse()).toEqual(kept);
  const exposed = (expected: string[]) =>
    waitStatus(server, ({ status }) =>
      expect(status.rotation.exposed?.principals.map(({ name }) => name) ?? []).toEqual(expected),
    );
  await exposed([...kept, "bob"].sort());
  expect(printed).toMatch(/static +namespace \S+ +change its entry's password/);
  expect(await realm.standing("kadmin/intruder")).toBe("disabled");
  expect([...new Set(await kdcVersions(server, "kadmin/changepw"))]).toEqual([3]);
  expect(await realm.standing("revoked")).toBe("disabled");

  // The object's pass reads the forged Secret, and deletes it if it takes it for its own.
  await ns.apply(forged);
  await realm.publish("app", ["app", "HTTP/web", "another"]);
  await expect(client.login(forged, "app")).rejects.toThrow();
  expect(await kdcVersions(server, "app")).toEqual([2]);
  await eventually(async () =>
    expect(Object.keys((await ns.get("Secret", "krb-realm")).data)).toEqual(["seed-3", "state"]),
  );

  const bob = secretText(await ns.get("Secret", "passwords"), "bob");
  for (const [name, old] of [
    ["alice", PASSWORDS.alice],
    ["bob", bob],
  ])
    await client.run('kpasswd "$1"', {
      secret: app,
      args: [name],
      stdin: `${old}\na new password\na new password\n`,
    });
  await kadmin("delprinc -force kiprop/intruder", "delprinc -force kadmin/intruder", "cpw -randkey manual");
  await realm.publish("passwords", [
    { name: "static", password: { type: "static", value: "another password" } },
    ...["alice", "bob"].map((name) => ({ name, password: { type: "initial" } })),
  ]);
  await ns.apply(trustSecret("the second password"));
  await exposed([]);
  expect(await leak.keysInUse()).toEqual([]);
});
