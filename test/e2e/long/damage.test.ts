import { beforeAll, describe, expect, test } from "vitest";
import { api, type Manifest } from "../support/api.ts";
import { backUp, restore } from "../support/backup.ts";
import { waitWarning } from "../support/events.ts";
import { eventually } from "../support/eventually.ts";
import { krbServer, principals } from "../support/manifests.ts";
import { createNamespace } from "../support/namespace.ts";
import { changeServer, inKdc } from "../support/realm.ts";
import { annotate, setDelay, waitRotation } from "../support/rotation.ts";
import { waitReady, waitReason, waitStatus } from "../support/status.ts";
import { DATA, fillVolume, freeze } from "../support/volume.ts";
import { createWorkbench, type Workbench } from "../support/workbench.ts";

const DATABASE = `${DATA}/db/principal.mdb`;
const TRUNCATE = `truncate -s 5000 ${DATABASE}`;
const OVERWRITE = `head -c 100000 /dev/urandom 1<>${DATABASE}`;
const MINUTE = 60_000;

describe.concurrent("hangs and damage", () => {
  test("a frozen krb5kdc, kadmind or replica is restarted within a minute", async () => {
    const realm = await createWorkbench("frozen", { replicas: 2 });
    const stored = await realm.publish("app", ["svc"]);
    const frozen = [
      ["krb-0", "krb5kdc"],
      ["krb-0", "kadmind"],
      ["krb-replica-0", "krb5kdc"],
    ] as const;
    await Promise.all(frozen.map(async ([pod, program]) => (await freeze(realm.ns, pod, program))(MINUTE)));
    await realm.publish("later", ["later"]);
    await waitReady(realm.server);
    await eventually(() => realm.client.login(stored, "svc"));
  });

  test("a frozen kadmin.local does not keep the operator out of the database", async () => {
    const realm = await createWorkbench("frozen-local");
    await freeze(realm.ns, "krb-0", "kadmin.local");
    // Pausing ends the session, whose frozen process still holds the lock.
    await changeServer(realm.ns, "krb", { suspend: true });
    await realm.ns.patch("KrbServer", "krb", { spec: { suspend: false } });
    await realm.client.login(await realm.publish("app", ["svc"]), "svc");
  });

  test("a full volume is reported with its remedy, still revokes, and leaves the other objects Ready", async () => {
    const realm = await createWorkbench("full", { storage: { storageClassName: "limited", size: "24Mi" } });
    const [, gone] = await Promise.all(
      ["idle", "gone", "rotating"].map((name) => realm.publish(name, [name])),
    );
    const idle = await realm.ns.get("Principals", "idle");
    await fillVolume(realm.ns, "krb-0");
    const many = await realm.ns.apply(
      principals(
        "many",
        "krb",
        Array.from({ length: 200 }, (_, at) => `new-${at}`),
      ),
    );

    expect((await waitReason(realm.server, "VolumeFull")).status.error).toContain("Raise spec.storage.size");
    await waitReason(many, "VolumeFull");
    await realm.ns.removeAndWait("Principals", "gone");
    await realm.waitRevoked(gone!, "gone");
    const rotating = await annotate(
      await setDelay(await realm.ns.get("Principals", "rotating"), "0s"),
      "rotate",
      "now",
    );
    await waitRotation(rotating, { message: expect.stringContaining("volume is full") });

    await changeServer(realm.ns, "krb", { storage: { size: "64Mi" } });
    await waitReady(many);
    await waitRotation(rotating, { lastHandledRotate: "now", phase: "Idle", lastTime: expect.any(String) });
    await realm.client.login(await realm.ns.get("Secret", "many"), "new-199");
    expect((await realm.ns.get("Principals", "idle")).metadata.resourceVersion).toBe(
      idle.metadata.resourceVersion,
    );
  });

  test("a volume that cannot be mounted is reported in the pod's own words", async ({ onTestFinished }) => {
    const ns = await createNamespace("unmountable");
    const anyNode = { matchExpressions: [{ key: "kubernetes.io/hostname", operator: "Exists" }] };
    const spec = {
      storageClassName: ns.name,
      capacity: { storage: "1Gi" },
      accessModes: ["ReadWriteOnce"],
      local: { path: `/absent/${ns.name}` },
      nodeAffinity: { required: { nodeSelectorTerms: [anyNode] } },
    };
    await api.apply({ kind: "PersistentVolume", metadata: { name: ns.name }, spec });
    onTestFinished(async () => {
      await api.remove("PersistentVolume", ns.name);
    });
    const server = await ns.apply(krbServer("krb", { storage: { storageClassName: ns.name } }));
    await waitStatus(server, ({ status }) =>
      expect(status.error).toMatch(/krb-0 cannot start: MountVolume.*does not exist/),
    );
  });

  test("a pod that is refused is reported with the refusal", async () => {
    const ns = await createNamespace("refused");
    const server = await ns.apply(krbServer("krb", { pod: { securityContext: { runAsNonRoot: false } } }));
    await waitStatus(server, ({ status }) =>
      expect(status.error).toMatch(/krb-0 cannot be created: .*PodSecurity/),
    );
  });

  describe("a primary's database", () => {
    let realm: Workbench;
    let stored: Manifest;
    beforeAll(async () => {
      realm = await createWorkbench("damaged");
      stored = await realm.publish("app", ["svc"]);
    });

    const setAside = async () =>
      (await inKdc(realm.ns, "krb-0", `ls -d ${DATA}/damaged-*/principal.mdb || true`)).match(/mdb/g)
        ?.length ?? 0;
    const expectServing = async (name: string) => {
      await realm.client.login(await realm.publish(name, [name]), name);
      await realm.client.login(stored, "svc");
    };

    test.sequential.for(["ulog", "lockout.mdb"])(
      "is kept when only principal.%s is damaged",
      async (file) => {
        await realm.kadmin("addprinc -pw wonderland by-hand");
        await inKdc(realm.ns, "krb-0", `: >${DATA}/db/principal.${file}`);
        await expectServing(`after-${file.split(".")[0]}`);
        await eventually(() => realm.client.loginByPassword(stored, "by-hand", "wonderland"));
        expect(await setAside()).toBe(0);
      },
    );

    test.sequential("that is overwritten is replaced by a restore", async () => {
      const file = await backUp(realm.ns);
      await changeServer(realm.ns, "krb", { suspend: true });
      await inKdc(realm.ns, "krb-0", OVERWRITE);
      await realm.ns.removeAndWait("Pod", "krb-0");
      await restore(realm.ns, file);
      await changeServer(realm.ns, "krb", { suspend: false });
      await eventually(() => realm.client.loginByPassword(stored, "by-hand", "wonderland"));
      expect(await setAside()).toBe(1);
    });

    test.sequential.for([
      ["truncated", TRUNCATE],
      ["overwritten", OVERWRITE],
    ] as const)(
      "that is %s is set aside, and the realm is refilled with the same keys",
      async ([how, damage]) => {
        const before = await setAside();
        await inKdc(realm.ns, "krb-0", damage);
        await eventually(async () => expect(await setAside()).toBe(before + 1));
        await expectServing(`after-${how}`);
        await waitWarning(realm.server, "DatabaseDamaged", /kept in \/var\/lib\/krb5kdc\/damaged-/);
      },
    );
  });

  describe("with a replica", () => {
    const REPLICA = "krb-replica-0";
    const NAMES = Array.from({ length: 60 }, (_, at) => `svc-${at}`);
    let realm: Workbench;
    let stored: Manifest;
    beforeAll(async () => {
      realm = await createWorkbench("copies", { replicas: 2 });
      stored = await realm.publish("app", NAMES);
    });

    const LOG_IN = `echo "$1" | base64 -d >/tmp/test.keytab; for name in "\${@:2}"; do kinit -c MEMORY: -k -t /tmp/test.keytab "$name" || exit; done`;
    const logInAtReplica = () => inKdc(realm.ns, REPLICA, LOG_IN, stored.data["krb5.keytab"], ...NAMES);
    // LMDB leaves former copies of a page in the file, so every page with that name is zeroed.
    const ZERO_PAGE = `for at in $(grep -a -b -o svc-33@ ${DATABASE} | cut -d: -f1); do
      dd if=/dev/zero of=${DATABASE} bs=4096 seek=$((at / 4096)) count=1 conv=notrunc; done`;

    test.sequential.for([
      ["truncated", TRUNCATE],
      ["missing a page", ZERO_PAGE],
    ] as const)("its database, %s, takes it out of the Service and is copied anew", async ([, damage]) => {
      const restarts = async () =>
        (await realm.ns.get("Pod", REPLICA)).status.containerStatuses[0].restartCount;
      const before = await restarts();
      await inKdc(realm.ns, REPLICA, damage);
      await eventually(async () => expect(await restarts()).toBeGreaterThan(before));
      await eventually(logInAtReplica);
      await waitReady(realm.server);
    });

    test.sequential("a damaged primary is refilled from it, hand-made principals included", async () => {
      await realm.kadmin("addprinc -pw wonderland by-hand");
      await eventually(() => inKdc(realm.ns, REPLICA, "kadmin.local getprinc by-hand"));
      await inKdc(realm.ns, "krb-0", OVERWRITE);
      await eventually(async () => expect(await realm.standing("by-hand")).toBe("enabled"));
      await realm.publish("later", ["later"]);
      await waitReady(realm.server);
      await logInAtReplica();
    });
  });
});
