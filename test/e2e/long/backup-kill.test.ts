import { beforeAll, expect, test, type TestContext } from "vitest";
import { createHostOperator, type HostOperator } from "../faults/host-operator.ts";
import { startS3Proxy } from "../faults/s3-proxy.ts";
import { identity, recipient, tryRestore } from "../support/backup.ts";
import { consistently, eventually } from "../support/eventually.ts";
import { stopInstalledOperator } from "../support/operator.ts";
import { portForward } from "../support/port-forward.ts";
import { S3_KEYS, S3_PORT, startS3 } from "../support/s3.ts";
import { createBackupVolume, FAR_OFF, rotateRealm, waitBackup } from "../support/scheduled-backups.ts";
import { createWorkbench, type Workbench } from "../support/workbench.ts";

// Each rotation of the realm makes one backup due. The operator runs on the host, where a proxy holds it at one
// step of that backup until it is killed.

const realms: Record<string, Workbench> = {};

beforeAll(async () => {
  await Promise.all(
    ["s3", "volume"].map(async (name) => {
      realms[name] = await createWorkbench(`kill-${name}`);
      await realms[name].publish("app", ["app"]);
    }),
  );
  await stopInstalledOperator();
});

const LOGINS = `until [[ -e /tmp/stop ]]; do kinit -k -t krb5.keytab app 2>&1 && echo ok || true; sleep 0.1; done`;

async function startOperator({ ns }: Workbench, { onTestFinished }: TestContext) {
  const operator = await createHostOperator([
    `--namespaces=${ns.name}`,
    "--leader-elect=false",
    "--manage-crds=false",
    "--resync-interval=2s",
  ]);
  onTestFinished(() => operator.dispose());
  operator.start();
  return operator;
}

/** A step's name, and what makes the operator hang there. */
type Steps = Record<string, () => Promise<void>>;

async function killAtEachStep(
  realm: Workbench,
  operator: HostOperator,
  destination: object,
  files: () => Promise<string[]>,
  steps: Steps,
) {
  const { ns, client } = realm;
  const logins = client.run(LOGINS, { secret: await ns.get("Secret", "app") });
  logins.catch(() => {});
  const backup = { schedule: FAR_OFF, recipients: [recipient], keep: 2, ...destination };
  const server = await ns.patch("KrbServer", "krb", { spec: { backup } });
  const names = [await waitBackup(server, /_g1_/), await waitBackup(await rotateRealm(ns), /_g2_/)];

  for (const [step, hang] of Object.entries(steps)) {
    const generation = `_g${names.length + 1}_`;
    await Promise.all([hang(), rotateRealm(ns)]);
    await operator.kill();
    operator.proxy.set("down");
    operator.proxy.set("clear");
    const left = (await files()).filter((name) => !name.endsWith(".partial"));
    const stored = left.filter((name) => name.includes(generation));
    expect(left, step).toEqual(expect.arrayContaining(names.slice(stored.length > 0 ? -1 : -2)));

    operator.start();
    names.push(await waitBackup(server, new RegExp(generation)));
    expect(await files(), step).toEqual(names.slice(-2));
    // The operator has read it back, so a file that the kill left under a backup's name was whole.
    expect(names.slice(-1), step).toEqual(expect.arrayContaining(stored));
  }

  await client.run("touch /tmp/stop");
  const outcomes = (await logins).trim().split("\n");
  expect(outcomes.length).toBeGreaterThan(100);
  expect(outcomes.filter((line) => line !== "ok")).toEqual([]);

  await realm.kadmin("addprinc -randkey later");
  expect(await tryRestore(ns, "--latest", "--replace")).toMatchObject({
    code: 0,
    stderr: expect.stringContaining(`Reading ${names.at(-1)}`),
  });
  expect([await realm.standing("app"), await realm.standing("later")]).toEqual(["enabled", "absent"]);
  for (const hidden of [...Object.values(S3_KEYS), identity]) expect(operator.log()).not.toContain(hidden);
}

test.concurrent(
  "with S3, a kill at any step loses nothing and adds nothing",
  async (context) => {
    const realm = realms.s3!;
    const [s3, operator] = await Promise.all([startS3({ tls: false }), startOperator(realm, context)]);
    const proxy = await startS3Proxy((await portForward(s3.pod, S3_PORT)).port);
    context.onTestFinished(proxy.close);
    await realm.ns.apply(s3.secret);
    const after = (pattern: RegExp, next: RegExp) => async () => {
      await proxy.seen(pattern);
      await operator.proxy.stallAt(next);
    };

    await killAtEachStep(
      realm,
      operator,
      { s3: { ...s3.spec("kill/"), endpoint: proxy.endpoint } },
      () => s3.files("kill/"),
      {
        "the listing": () => proxy.hangAt(/list-type/, "nothing"),
        "the dump": after(/list-type/, /krb-0\/exec/),
        "half of the upload": () => proxy.hangAt(/^PUT/, "half"),
        "the upload's answer": () => proxy.hangAt(/^PUT/, "all"),
        "reading it back": () => proxy.hangAt(/^GET .*\.age/, "nothing"),
        "before pruning": () => proxy.hangAt(/^DELETE/, "nothing"),
        "after pruning": () => proxy.hangAt(/^DELETE/, "all"),
        "the status": after(/^DELETE/, /^PATCH .*\/krb\/status/),
      },
    );

    await waitBackup(realm.server);
    const { length } = proxy.requests;
    await consistently(() => expect(proxy.requests).toHaveLength(length), 6000);

    proxy.close();
    expect((await tryRestore(realm.ns, "--list")).stderr).toMatch(
      /ECONNREFUSED.*Trying from inside the cluster.\n.*krb-restore cannot reach it/,
    );
  },
  900_000,
);

test.concurrent(
  "with a volume, a kill at any step loses nothing and adds nothing",
  async (context) => {
    const realm = realms.volume!;
    const [volume, operator] = await Promise.all([
      createBackupVolume(realm.ns),
      startOperator(realm, context),
    ]);
    const at = (pattern: RegExp) => () => operator.proxy.stallAt(pattern);
    const operation = (name: string) => at(new RegExp(`command=%2Fbackups&command=${name}`));

    await killAtEachStep(realm, operator, { persistentVolumeClaim: { name: "backups" } }, volume.files, {
      "the listing": operation("list"),
      "the write": async () => {
        await operation("write")();
        await eventually(async () => expect((await volume.files()).join()).toContain(".partial"));
      },
      "reading it back": operation("read"),
      pruning: operation("remove"),
      "deleting the pod": async () => {
        await operator.proxy.seen(/command=%2Fbackups&command=read/);
        await at(/^DELETE .*\/krb-backup/)();
      },
    });
    await eventually(async () =>
      expect((await realm.ns.list("Pod")).map(({ metadata }) => metadata.name)).toEqual([
        "client",
        "krb-0",
        "viewer",
      ]),
    );
  },
  900_000,
);
