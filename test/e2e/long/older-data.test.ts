import { beforeAll, describe, expect, test } from "vitest";
import { backUp, restore } from "../support/backup.ts";
import { cli } from "../support/cli.ts";
import { waitWarning } from "../support/events.ts";
import { eventually } from "../support/eventually.ts";
import { changeServer, inKdc } from "../support/realm.ts";
import { waitPodReady, waitReady, waitReason } from "../support/status.ts";
import { copyDatabase, DATA, putCopyBack } from "../support/volume.ts";
import { createWorkbench, type Workbench } from "../support/workbench.ts";

const waitPrimary = async ({ ns }: Workbench) => waitPodReady(await eventually(() => ns.get("Pod", "krb-0")));

describe.concurrent("an older volume beside a replica", () => {
  let realm: Workbench;
  beforeAll(async () => {
    realm = await createWorkbench("older", { replicas: 2 });
  });

  const entryAt = (pod: string, name: string) =>
    inKdc(realm.ns, pod, 'kadmin.local getprinc "$1" 2>&1 || true', name);
  const waitReplicated = (name: string) =>
    eventually(async () => expect(await entryAt("krb-replica-0", name)).toContain(`Principal: ${name}@`));

  /** Copies the primary's database, and then makes one principal by hand and revokes another. */
  async function moveOn(prefix: string, ...commands: string[]) {
    await realm.publish(`${prefix}-revoked`, [`${prefix}-revoked`]);
    await copyDatabase(realm.ns, "krb-0");
    await realm.ns.removeAndWait("Principals", `${prefix}-revoked`);
    await realm.kadmin(...commands, `addprinc -pw wonderland ${prefix}-by-hand`);
    await waitReplicated(`${prefix}-by-hand`);
  }

  async function expectNothingLost(prefix: string) {
    // The new name shows that the replica follows the primary again.
    await realm.publish(`${prefix}-after`, [`${prefix}-after`]);
    await waitReplicated(`${prefix}-after`);
    await waitReady(realm.server);
    for (const pod of ["krb-0", "krb-replica-0"]) {
      expect(await entryAt(pod, `${prefix}-by-hand`)).toContain(`Principal: ${prefix}-by-hand@`);
      expect(await entryAt(pod, `${prefix}-revoked`)).toContain("DISALLOW_ALL_TIX");
    }
  }

  test.sequential("gives way to the replica, and is kept aside", async () => {
    await moveOn("plain");
    await putCopyBack(realm.ns, "krb-0");
    await waitPrimary(realm);
    await expectNothingLost("plain");
    await waitWarning(realm.server, "DatabaseOutdated", /older than that of krb-replica-0.*kept in/);
    expect(await inKdc(realm.ns, "krb-0", `ls ${DATA}/outdated-*`)).toContain("principal.mdb");
  });

  test.sequential("gives way to the replica also when it has lost its update log", async () => {
    await moveOn("logless");
    await inKdc(realm.ns, "krb-0", `rm ${DATA}/copy/principal.ulog`);
    await putCopyBack(realm.ns, "krb-0");
    await waitPrimary(realm);
    await expectNothingLost("logless");
  });

  test.sequential(
    "is refused by the replica without the operator, though its serial is higher and its last write later",
    async () => {
      await realm.kadmin(...Array.from({ length: 10 }, (_, at) => `addprinc -randkey filler-${at}`));
      // A new policy resets the update log, and its serials with it.
      await moveOn("alone", "addpol resets");
      await waitReady(await realm.ns.patch("KrbServer", "krb", { spec: { suspend: true } }));
      await putCopyBack(realm.ns, "krb-0");
      await waitPrimary(realm);
      await realm.kadmin("addprinc -randkey written-last");
      await eventually(async () =>
        expect(await realm.ns.logs("krb-replica-0")).toContain("is older than this replica's"),
      );
      await waitReplicated("alone-by-hand");

      // The primary is ready, but the operator's own writes could make it pass for the fresher one.
      await inKdc(realm.ns, "krb-replica-0", `chmod a-x ${DATA}/db`);
      const resumed = await realm.ns.patch("KrbServer", "krb", { spec: { suspend: false } });
      await waitReason(resumed, "WaitingForReplicas");
      await inKdc(realm.ns, "krb-replica-0", `chmod ug+x ${DATA}/db`);
      await expectNothingLost("alone");
    },
  );

  test.sequential("is not what a restore is taken for: the replica follows the backup", async () => {
    const file = await backUp(realm.ns);
    await realm.kadmin("addprinc -randkey after-backup");
    await waitReplicated("after-backup");
    await restore(realm.ns, file);
    await realm.publish("after-restore", ["after-restore"]);
    for (const pod of ["krb-0", "krb-replica-0"]) {
      await eventually(async () => expect(await entryAt(pod, "after-backup")).toContain("does not exist"));
    }
  });
});

describe.concurrent("with no replica", () => {
  let realm: Workbench;
  beforeAll(async () => {
    realm = await createWorkbench("alone");
  });

  test.sequential("an older volume does not undo a revocation, even for a moment", async () => {
    const stored = await realm.publish("app", ["svc"]);
    await copyDatabase(realm.ns, "krb-0");
    await realm.ns.removeAndWait("Principals", "app");
    await putCopyBack(realm.ns, "krb-0");
    await waitPrimary(realm);
    expect(await realm.standing("svc")).toBe("disabled");
    await realm.waitRevoked(stored, "svc");
    await waitWarning(realm.server, "RevokedAgain", /disabled again: svc/);
    expect((await realm.publish("app", ["svc"])).data).toEqual(stored.data);
  });

  test.sequential(
    "an older backup does not undo a revocation, and restore says what it enables again",
    async () => {
      const stored = await realm.publish("shrunk", ["kept", "removed"]);
      await realm.publish("deleted", ["deleted"]);
      await realm.kadmin("addprinc -pw wonderland left");
      const file = await backUp(realm.ns);
      await realm.publish("shrunk", ["kept"]);
      await realm.ns.removeAndWait("Principals", "deleted");
      await realm.kadmin("delprinc -force left");

      const said = await restore(realm.ns, file);
      expect([await realm.standing("removed"), await realm.standing("deleted")]).toEqual([
        "disabled",
        "disabled",
      ]);
      await realm.client.login(stored, "kept");
      expect(said).toMatch(/stay so: deleted, removed\./);
      expect(said).toMatch(/enables these again.*: left\./);
    },
  );

  test.sequential("an older volume does not undo a revocation while the server is stalled", async () => {
    const stored = await realm.publish("stalled", ["stalled"]);
    await copyDatabase(realm.ns, "krb-0");
    await realm.ns.removeAndWait("Principals", "stalled");
    const invalid = { libdefaults: { "bad key": "x" } };
    await waitReason(
      await realm.ns.patch("KrbServer", "krb", { spec: { clientConfig: invalid } }),
      "InvalidSpec",
    );
    await putCopyBack(realm.ns, "krb-0");
    await waitPrimary(realm);
    await realm.waitRevoked(stored, "stalled", 20_000);
    await changeServer(realm.ns, "krb", { clientConfig: null });
  });

  test.sequential("status shows the enabled principals that nothing asks for", async () => {
    await realm.publish("retained", ["retained"], { deletionPolicy: "Retain" });
    await realm.ns.removeAndWait("Principals", "retained");
    await eventually(async () => {
      const { servers } = JSON.parse(await cli(["status", "-n", realm.ns.name, "-o", "json"]));
      expect(servers[0].unclaimed).toEqual({
        count: 1,
        principals: [{ name: "retained", namespace: realm.ns.name }],
      });
    });
    expect(await cli(["status", "-n", realm.ns.name])).toMatch(/no Principals asks for them\n.*retained/);
  });
});
