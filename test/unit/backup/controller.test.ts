import { readFileSync } from "node:fs";
import { Clock, Effect, Fiber, Layer, Redacted } from "effect";
import { expect, onTestFinished, test } from "vitest";
import { REALM_ID_ANNOTATION } from "../../../src/backends/managed/names.ts";
import { decrypt, readAgeFile } from "../../../src/backup/encryption.ts";
import { BackupError } from "../../../src/backup/errors.ts";
import { decodeBackup } from "../../../src/backup/format.ts";
import { backupsIn } from "../../../src/backup/stored.ts";
import { kindOf } from "../../../src/controllers/backup/contents.ts";
import { runBackupController } from "../../../src/controllers/backup/controller.ts";
import { BackupIo } from "../../../src/controllers/backup/io.ts";
import { Events } from "../../../src/runtime/events.ts";
import { registry } from "../../../src/telemetry/metrics.ts";
import { FakeCluster } from "../support/fake-cluster.ts";
import { START, startRuntime } from "../support/runtime.ts";
import { allStored, HOUR, T0 } from "./stored.ts";

const fixture = await readAgeFile(readFileSync(new URL("version-1.age", import.meta.url))).pipe(
  Effect.flatMap((file) => decrypt({ _tag: "Passphrase", passphrase: Redacted.make("fixture") }, file)),
  Effect.flatMap(decodeBackup),
  Effect.runPromise,
);
const BACKUP = {
  schedule: "0 3 * * *",
  recipients: ["age1unused"],
  keep: 2,
  persistentVolumeClaim: { name: "b" },
};
const OFTEN = { ...BACKUP, schedule: "*/10 * * * *" };

/** The real controller on a `TestClock`, with one destination in memory for all servers. */
async function start() {
  const cluster = new FakeCluster();
  const files = new Map<string, Uint8Array>();
  const calls: string[] = [];
  const world = {
    taken: fixture,
    /** Runs before each step, and with `after` after it. It may fail or wait. */
    fault: (_step: string, _server: string): Effect.Effect<void, BackupError> => Effect.void,
    damage: (file: Uint8Array) => file,
  };
  const step = <A>(name: string, server: string, work: () => A) =>
    Effect.suspend(() => (calls.push(name), world.fault(name, server))).pipe(
      Effect.map(work),
      Effect.tap(() => world.fault(`after ${name}`, server)),
    );
  const io = Layer.succeed(BackupIo, {
    take: ({ name }) =>
      Effect.flatMap(Clock.currentTimeMillis, (now) =>
        step("take", name, () => ({ ...world.taken, createdAt: new Date(now) })),
      ),
    // The real one waits for threads, which a `TestClock` cannot see.
    encrypt: (_, plain) => Effect.succeed(Redacted.value(plain)),
    open: ({ metadata: { name: server } }) =>
      Effect.succeed({
        list: step("list", server, () => [...files.keys()]),
        read: (name) => step("read", server, () => Buffer.from(files.get(name)!)),
        write: (name, file) => step("write", server, () => void files.set(name, world.damage(file))),
        remove: (name) => step("remove", server, () => void files.delete(name)),
      }),
  });
  const runtime = await startRuntime(
    Layer.provideMerge(Layer.merge(io, Events.layer("test")), cluster.layer),
  );
  cluster.now = runtime.now;
  const run = () => runtime.fork(runBackupController({ namespaces: undefined, resyncInterval: "1 hour" }));
  let operator = run();
  onTestFinished(() => runtime.run(Effect.asVoid(Fiber.interrupt(operator))));

  const change = (fields: object, name = "krb") => cluster.api("KrbServer").put(name, fields, "a");
  const deploy = (realmId: string, name = "krb") =>
    cluster
      .api("StatefulSet")
      .put(
        name,
        { spec: { template: { metadata: { annotations: { [REALM_ID_ANNOTATION]: realmId } } } } },
        "a",
      );
  return {
    ...runtime,
    cluster,
    world,
    calls,
    change,
    deploy,
    names: () => [...files.keys()].sort(),
    status: (name = "krb") => cluster.get("KrbServer", `a/${name}`).status.backup,
    apply(backup: object | undefined, name = "krb") {
      deploy(fixture.keys.id, name);
      cluster.apply("a", { kind: "KrbServer", metadata: { name }, spec: { realm: fixture.realm, backup } });
      change({ status: { readyReplicas: 1, conditions: [{ type: "Ready", status: "False" }] } }, name);
    },
    async restart() {
      await runtime.run(Fiber.interrupt(operator));
      world.fault = () => Effect.void;
      operator = run();
    },
  };
}

/** With one backup stored. */
async function started(backup: object = BACKUP) {
  const it = await start();
  it.apply(backup);
  await it.advance("1 minute");
  expect(it.names()).toHaveLength(1);
  return it;
}

const failAt = (failing: string) => (step: string) =>
  step === failing ? new BackupError("It is broken.") : Effect.void;
const generations = (names: string[]) =>
  backupsIn(names)
    .map(({ generation }) => generation)
    .reverse();

test("one backup is taken at once and then on the schedule, in its time zone, with nothing done in between", async () => {
  const it = await started({ ...BACKUP, timeZone: "Europe/Oslo" });
  expect(it.status()).toMatchObject({
    lastName: it.names()[0],
    lastSuccessTime: "2030-01-01T00:00:00Z",
    nextTime: "2030-01-01T02:00:00Z",
  });
  const before = [it.calls.length, it.cluster.writes()];
  await it.restart();
  await it.advance("118 minutes");
  expect([it.calls.length, it.cluster.writes()]).toEqual(before);

  await it.advance("2 minutes");
  expect(it.status()).toMatchObject({
    lastSuccessTime: "2030-01-01T02:00:00Z",
    nextTime: "2030-01-02T02:00:00Z",
  });
  const metrics = await registry.metrics();
  expect(metrics).toContain(`\nkrb_operator_last_backup_timestamp_seconds ${(START + 2 * HOUR) / 1000}\n`);
  expect(metrics).toContain(`\nkrb_operator_next_backup_timestamp_seconds ${(START + 26 * HOUR) / 1000}\n`);
});

test("a rotation gets one backup once it has settled, and does not hold up the schedule", async () => {
  const it = await started({ ...OFTEN, keep: 9 });
  it.change({ status: { rotation: { phase: "Staged", generation: 2 } } });
  await it.advance("2 minutes");
  expect(generations(it.names())).toEqual([1]);
  await it.advance("10 minutes");
  expect(generations(it.names())).toEqual([1, 1]);
  it.change({ status: { rotation: { phase: "Idle" } } });
  await it.advance("2 minutes");
  expect(generations(it.names())).toEqual([1, 1, 2]);
});

test("a restore that brings another identity gets a backup", async () => {
  const it = await started();
  const id = "b".repeat(16);
  it.world.taken = { ...fixture, keys: { ...fixture.keys, id } };
  it.deploy(id);
  it.change({ status: { processed: true } });
  await it.advance("1 minute");
  expect(backupsIn(it.names()).map(({ realmId }) => realmId)).toEqual([id, fixture.keys.id]);
});

test.each(["list", "take", "write", "after write", "read", "remove", "after remove"])(
  "a kill at %s costs neither a backup nor a second one",
  async (step) => {
    const it = await started({ ...BACKUP, keep: 1 });
    it.world.fault = (name) => (name === step ? Effect.never : Effect.void);
    it.change({ status: { rotation: { phase: "Idle", generation: 2 } } });
    await it.advance("10 seconds");
    expect(generations([it.status().lastName])).toEqual([1]);
    expect(it.names()).not.toEqual([]);
    const stored = it.names().filter((name) => name.includes("_g2_"));

    await it.restart();
    await it.advance("10 seconds");
    expect(generations(it.names())).toEqual([2]);
    expect(it.names()).toEqual(expect.arrayContaining([...stored, it.status().lastName]));
  },
);

test.each([
  ["the dump fails", (world) => (world.fault = failAt("take")), "It is broken."],
  [
    "the dump lacks krbtgt",
    (world) => (world.taken = { ...fixture, principals: new Map() }),
    "no key of krbtgt/",
  ],
  ["the write fails", (world) => (world.fault = failAt("write")), "It is broken."],
  ["the file comes back altered", (world) => (world.damage = (file) => file.subarray(1)), "other bytes"],
])("when %s, nothing is pruned, the status says so, and attempts get rarer", async (_, harm, message) => {
  const it = await started({ ...BACKUP, keep: 1 });
  const [before, healthy] = [it.names(), { ...it.world }];
  harm(it.world);
  it.change({ status: { rotation: { generation: 2 } } });
  for (let second = 0; second < 20; second++) {
    it.change({ status: { replicas: second } });
    await it.advance("1 second");
  }
  expect(it.calls.filter((call) => call === "list")).toHaveLength(1 + 4);
  expect(it.names()).toEqual(before);
  expect(it.status()).toMatchObject({
    lastName: before[0],
    nextTime: "2030-01-01T00:01:00Z",
    message: expect.stringContaining(message),
  });

  Object.assign(it.world, healthy);
  await it.advance("1 minute");
  expect([generations(it.names()), it.status().message]).toEqual([[2], undefined]);
});

test("a destination that allows no deletion still has its backups", async () => {
  const it = await started({ ...OFTEN, keep: 1 });
  it.world.fault = failAt("remove");
  await it.advance("10 minutes");
  expect(it.names()).toHaveLength(2);
  expect(it.status()).toMatchObject({
    lastName: it.names()[1],
    message: expect.stringContaining("older ones are still there"),
  });
});

test("destinations that hang delay no other server, and are reported", async () => {
  const it = await start();
  it.world.fault = (_, server) => (server === "krb" ? Effect.void : Effect.never);
  for (let at = 0; at < 100; at++) it.apply(BACKUP, `hung-${at}`);
  await it.advance("1 second");
  it.apply(BACKUP);
  await it.advance("1 second");
  expect(it.names()).toEqual([it.status().lastName]);
  await it.advance("4 minutes");
  expect(it.status("hung-99").message).toContain("did not end within");
});

test.each([
  [{ schedule: "0 3 31 2 *" }, "spec.backup.schedule names a day that never comes."],
  [{ schedule: "61 * * * *" }, "spec.backup.schedule must be the five fields of cron"],
  [{ timeZone: "Europe/Nowhere" }, "spec.backup.timeZone must be a time zone"],
])("%j is reported, and the backup counts as overdue", async (fields, message) => {
  const it = await start();
  it.apply({ ...BACKUP, ...fields });
  await it.advance("1 minute");
  expect(it.status()).toMatchObject({
    nextTime: "2030-01-01T00:00:00Z",
    message: expect.stringContaining(message),
  });
  expect(it.names()).toEqual([]);
});

test("a suspended server gets one backup for all that it missed, and none once spec.backup is removed", async () => {
  const it = await started({ ...OFTEN, keep: 9 });
  it.change({ spec: { suspend: true } });
  await it.advance("30 minutes");
  expect([it.names().length, it.status().message]).toEqual([1, expect.stringContaining("spec.suspend")]);
  it.change({ spec: { suspend: false } });
  await it.advance("1 minute");
  it.apply(undefined);
  await it.advance("30 minutes");
  expect([it.names().length, it.status()]).toEqual([2, undefined]);
});

test("a database counts as new only if all its keys are younger than the KrbServer and it has a predecessor", () => {
  const earlier = allStored("a1");
  expect(kindOf(fixture, earlier, 0)).toBe("new");
  expect(kindOf(fixture, earlier, T0)).toBe("regular");
  expect(kindOf(fixture, allStored("a1e b2n"), 0)).toBe("regular");
  expect(kindOf(fixture, [...earlier, { ...earlier[0], realmId: fixture.keys.id }], 0)).toBe("regular");
});
