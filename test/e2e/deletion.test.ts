import { beforeAll, describe, expect, test } from "vitest";
import { api } from "./support/api.ts";
import { eventually } from "./support/eventually.ts";
import { REVOKED } from "./support/kinit.ts";
import { GROUP, principals, secretText } from "./support/manifests.ts";
import { changeServer } from "./support/realm.ts";
import { waitReady, waitReason, waitStatus } from "./support/status.ts";
import { createWorkbench, type Workbench } from "./support/workbench.ts";

let realm: Workbench;
beforeAll(async () => {
  realm = await createWorkbench("deletion");
});

const RETAIN = { deletionPolicy: "Retain" };

describe.concurrent("deletion", () => {
  test.for(["Background", "Foreground"])(
    "Delete revokes and removes the Secret (%s), and can be undone",
    async (propagationPolicy) => {
      const name = `delete-${propagationPolicy.toLowerCase()}`;
      const first = await realm.publish(name, [name]);
      await realm.ns.removeAndWait("Principals", name, { propagationPolicy });
      expect(await realm.ns.find("Secret", name)).toBeUndefined();
      await expect(realm.client.login(first, name)).rejects.toThrow(REVOKED);
      expect((await realm.publish(name, [name])).data).toEqual(first.data);
    },
  );

  test.for(["Background", "Foreground"])(
    "Retain keeps both (%s), and a new object carries on",
    async (propagationPolicy) => {
      const { ns } = realm;
      const name = `retain-${propagationPolicy.toLowerCase()}`;
      const first = await realm.publish(name, [name], RETAIN);
      expect(first.metadata.ownerReferences).toBeUndefined();
      expect(first.metadata.annotations["argocd.argoproj.io/sync-options"]).toContain("Prune=false");
      await ns.removeAndWait("Principals", name, { propagationPolicy });
      await realm.client.login(first, name);

      const again = await realm.publish(name, [name]);
      expect([again.metadata.uid, again.data]).toEqual([first.metadata.uid, first.data]);
      await ns.removeAndWait("Principals", name);
      expect(await realm.standing(name)).toBe("disabled");
    },
  );

  // It deletes the server, so it comes last.
  test.sequential(
    "a revoked principal is purged; a finalizer waits for its server until that goes",
    async () => {
      const { ns } = realm;
      await changeServer(ns, "krb", { purgeAfter: "3s" });
      await realm.publish("app", ["kept", "purged"]);
      await realm.publish("app", ["kept"]);
      await eventually(async () => expect(await realm.standing("purged")).toBe("absent"));
      expect(await realm.standing("kept")).toBe("enabled");

      await waitStatus(await ns.patch("KrbServer", "krb", { spec: { suspend: true } }), () => {});
      await waitReason(await ns.apply(principals("new", "krb", ["new"])), "ServerNotReady");
      const { status } = await waitReason((await ns.remove("Principals", "app"))!, "ServerNotReady");
      expect(status.error).toMatch(/^Deletion waits for KrbServer/);
      await ns.remove("KrbServer", "krb");
      await eventually(async () => expect(await ns.find("Principals", "app")).toBeUndefined());
      expect(await ns.find("Secret", "app")).toBeUndefined();
    },
  );
});

test.concurrent("the realm outlives its volume, and its namespace can then be deleted whole", async () => {
  const other = await createWorkbench("volume");
  const { ns, client } = other;
  const list = [
    "random",
    { name: "static", password: { value: "mine" } },
    { name: "shown", secret: { type: "KeytabAndPassword" } },
    { name: "person", password: { type: "initial" } },
    "HTTP/web",
  ];
  await other.publish("app", list);
  const rekey = { metadata: { annotations: { [`${GROUP}/rekey`]: "1" } } };
  await ns.patch("Principals", "app", rekey);
  await eventually(async () =>
    expect((await ns.get("Principals", "app")).status.rotation.lastHandledRekey).toBe("1"),
  );
  const retained = await other.publish("retained", ["retained"], RETAIN);
  await ns.removeAndWait("Principals", "retained");
  const before = await ns.get("Secret", "app");
  await client.run("kinit -c /tmp/old -k -t krb5.keytab random", { secret: before });
  await other.kadmin("addprinc -randkey by-hand");

  await ns.remove("PersistentVolumeClaim", "data-krb-0");
  await ns.removeAndWait("Pod", "krb-0");
  // The first answer from the new KDC must already be the right one.
  await eventually(async () => {
    const { stderr } = await client.attempt("kinit -k -t krb5.keytab random", { secret: before });
    expect(stderr).not.toMatch(/Cannot contact|Resource temporarily/);
    return stderr;
  }).then((stderr) => expect(stderr).toBe(""));

  expect(await other.standing("by-hand")).toBe("absent");
  await client.login(retained, "retained");
  await client.loginByPassword(before, "static", "mine");
  for (const name of ["shown", "person"])
    await client.loginByPassword(before, name, secretText(before, name));
  expect(await client.run("kvno -c /tmp/old -k krb5.keytab HTTP/web", { secret: before })).toContain(
    "kvno = 2, keytab entry valid",
  );
  await waitReady(await ns.patch("Principals", "app", { spec: { rotation: {} } }));
  expect((await ns.get("Secret", "app")).metadata.resourceVersion).toBe(before.metadata.resourceVersion);

  await api.removeAndWait("Namespace", ns.name);
});
