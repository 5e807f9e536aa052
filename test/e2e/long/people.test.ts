import { beforeAll, expect, test } from "vitest";
import type { Manifest } from "../support/api.ts";
import { backUp, restore } from "../support/backup.ts";
import { cli } from "../support/cli.ts";
import { eventually, eventuallyOften } from "../support/eventually.ts";
import { secretText } from "../support/manifests.ts";
import { chooseOwnPassword, kpasswd, MUST_CHANGE, person, WRONG_PASSWORD } from "../support/people.ts";
import { inKdc, replacePod } from "../support/realm.ts";
import { waitReady } from "../support/status.ts";
import { createWorkbench, type Workbench } from "../support/workbench.ts";

const CHANGED = /Password for .* changed/;

let realm: Workbench;
let desk: Manifest;

beforeAll(async () => {
  realm = await createWorkbench("people", {
    people: {},
    admins: [{ principal: "desk", may: ["ResetPasswords"] }],
  });
  desk = await realm.publish("desk", ["desk"]);
});

let count = 0;
const setPassword = (name: string) =>
  realm.client.run('kadmin -p desk -k -t krb5.keytab -q "cpw -pw $2 $1" 2>&1', {
    secret: desk,
    args: [name, `set-by-the-desk-${count++}`],
  });
const reaches = (name: string) =>
  eventuallyOften(async () => expect(await setPassword(name)).toMatch(CHANGED));
const login = (secret: Manifest, name: string) =>
  realm.client.loginByPassword(secret, name, secretText(secret, name));

test("a backup brings back neither a first password nor the help desk's right to a name that it has as a workload", async () => {
  const first = await realm.publish("staff", [person("alice")]);
  await realm.kadmin("addprinc -randkey reused");
  const file = await backUp(realm.ns);
  await chooseOwnPassword(realm, first, "alice", "her own password");
  await realm.kadmin("delprinc -force reused");
  await realm.publish("reused", [person("reused")]);
  await reaches("reused");
  await realm.ns.removeAndWait("Principals", "reused");

  await restore(realm.ns, file);
  expect(await setPassword("reused")).not.toMatch(CHANGED);
  await waitReady(realm.server);
  await eventually(async () => {
    const next = await realm.ns.get("Secret", "staff");
    expect(next.data.alice).not.toBe(first.data.alice);
    await expect(login(next, "alice")).rejects.toThrow(MUST_CHANGE);
  });
  await expect(login(first, "alice")).rejects.toThrow(WRONG_PASSWORD);
  await reaches("alice");
});

test("history and the help desk outlast a new pod, and a rotation and a rekey of the realm", async () => {
  const secret = await realm.publish("history", [person("bob")]);
  await chooseOwnPassword(realm, secret, "bob", "the old password");
  await eventually(() => kpasswd(realm, secret, "bob", "the old password", "the new password"));
  const rotate = (...flags: string[]) =>
    cli(["rotate", "--realm", "krb", "-n", realm.ns.name, "--wait", ...flags]);
  for (const event of [() => replacePod(realm.ns, "krb-0"), rotate, () => rotate("--rekey")]) {
    await event();
    await eventually(() =>
      expect(kpasswd(realm, secret, "bob", "the new password", "the old password")).rejects.toThrow(
        /used previously/,
      ),
    );
    desk = await realm.ns.get("Secret", "desk");
    await reaches("alice");
  }
  expect(JSON.stringify((await realm.ns.get("KrbServer", "krb")).status.rotation.exposed)).not.toContain(
    "kadmin/history",
  );
});

test("among 5,000 people, the help desk reaches a new one, and a changed password is noted within seconds", async () => {
  const names = (group: number) => Array.from({ length: 1000 }, (_, at) => person(`person-${group}-${at}`));
  await Promise.all([0, 1, 2, 3, 4].map((group) => realm.publish(`group-${group}`, names(group))));
  await reaches("person-4-999");

  const seconds = async (work: () => Promise<unknown>) => {
    const start = Date.now();
    await work();
    return (Date.now() - start) / 1000;
  };
  const secret = await realm.publish("newcomer", [person("carol"), person("dave")]);
  const measured = {
    reached: await seconds(() => reaches("carol")),
    noted: await seconds(() => chooseOwnPassword(realm, secret, "dave", "his own password")),
    aclLines: Number(await inKdc(realm.ns, "krb-0", "wc -l </tmp/kadm5.acl")),
  };
  console.log(measured);
  expect(measured.aclLines).toBeGreaterThan(5000);
  expect(measured.reached).toBeLessThan(45);
  expect(measured.noted).toBeLessThan(15);
});
