import { afterAll, beforeAll, expect, test } from "vitest";
import { createHostOperator } from "../faults/host-operator.ts";
import { operatorWrites } from "../support/audit.ts";
import { consistently, eventually } from "../support/eventually.ts";
import { GROUP, krbServer, principals } from "../support/manifests.ts";
import { createNamespace } from "../support/namespace.ts";
import {
  leaderPod,
  OPERATOR,
  operatorNamespace,
  operatorPods,
  stopInstalledOperator,
} from "../support/operator.ts";
import { reinstallOperator } from "../support/release.ts";
import { waitReady, waitReason } from "../support/status.ts";
import { createWorkbench, type Workbench } from "../support/workbench.ts";

const RESYNC_MS = 3000;
const GRACE_MS = 5000;
const LEASE_MS = 15_000;

const bench: Workbench = await createWorkbench("watching");
const { ns } = bench;
const operator = await createHostOperator([
  `--namespaces=${ns.name}`,
  `--resync-interval=${RESYNC_MS / 1000}s`,
  `--orphan-grace=${GRACE_MS / 1000}s`,
]);

const lease = async () => (await operatorNamespace.get("Lease", OPERATOR)).spec;
const giveLeaseTo = (holderIdentity: string) =>
  operatorNamespace.patch("Lease", OPERATOR, { spec: { holderIdentity } });

beforeAll(async () => {
  await stopInstalledOperator();
  operator.start();
  await bench.publish("neighbour", ["neighbour"]);
});
afterAll(() => operator.dispose());

test("an object that is created while the watches are silent is served within two resyncs", async () => {
  operator.proxy.set("silent");
  await waitReady(await ns.apply(principals("unheard", "krb", ["unheard"])), 2 * RESYNC_MS);
  expect(operator.proxy.harmed.silent).toBeGreaterThan(0);
  operator.proxy.set("clear");
  await bench.client.login(await ns.get("Secret", "unheard"), "unheard");
});

test("over three resyncs at rest it writes nothing but its lease, and leaves other namespaces alone", async () => {
  const password = { valueFrom: { secretKeyRef: { name: "absent", key: "password" } } };
  const objects = {
    ReservedName: principals("stalled", "krb", ["fine", "kadmin/admin"]),
    SecretNameTaken: principals("taken", "krb", [{ name: "late", secret: { name: "neighbour" } }]),
    ServerNotFound: principals("serverless", "absent", ["nobody"]),
    PasswordNotFound: principals("waiting", "krb", [{ name: "patient", password }]),
    RealmSecretMissing: krbServer("seedless", { realmSecretRef: { name: "no-seed" } }),
  };
  for (const [reason, object] of Object.entries(objects)) await waitReason(await ns.apply(object), reason);
  const outside = await createNamespace("unwatched");
  await outside.apply(principals("outside", "krb", ["outside"]));

  const writes = (since: Date) => operatorWrites(since).filter(({ resource }) => resource !== "leases");
  // Events are written after the status that they are about.
  await eventually(() => expect(writes(new Date(Date.now() - 1500))).toEqual([]), 10_000);
  const [since, position, sent] = [
    new Date(),
    await bench.kadmin("getprinc fine"),
    operator.proxy.urls.length,
  ];
  await eventually(() => {
    const lists = operator.proxy.urls.slice(sent).filter((url) => /principalss\?(?!.*watch=)/.test(url));
    // The fourth list begins once the third resync is over.
    expect(lists.length).toBeGreaterThanOrEqual(4);
  });
  expect(writes(since)).toEqual([]);
  expect(operatorWrites(since).length).toBeGreaterThan(0);
  expect(await bench.kadmin("getprinc fine")).toBe(position);
  expect((await outside.get("Principals", "outside")).status).toBeUndefined();
});

test("sharers that move to another server together are Ready only once the old principal is disabled", async () => {
  const names = Array.from({ length: 20 }, (_, index) => `shared${index}`);
  const moveTo = (server: string) =>
    Promise.all(
      names.flatMap((name) =>
        ["a", "b"].map((side) =>
          ns.apply(principals(`${name}-${side}`, { name: server }, [name])).then(waitReady),
        ),
      ),
    );
  await Promise.all([moveTo("krb"), ns.apply(krbServer("next", { realm: "NEXT.EXAMPLE" })).then(waitReady)]);
  await moveTo("next");
  const text = await bench.kadmin(...names.map((name) => `getprinc ${name}`));
  expect(text.match(/DISALLOW_ALL_TIX/g)).toHaveLength(names.length);
});

test("the principal of an object that vanished without its finalizer is disabled after the grace period", async () => {
  await bench.publish("vanishing", ["orphan"]);
  await bench.publish("retaining", ["retained"], { deletionPolicy: "Retain" });
  await operator.kill();
  for (const name of ["vanishing", "retaining"]) {
    await ns.patch("Principals", name, { metadata: { finalizers: [] } });
    await ns.removeAndWait("Principals", name);
  }
  await ns.remove("Secret", "vanishing");
  const started = Date.now();
  operator.start();

  await eventually(async () => expect(await bench.standing("orphan")).toBe("disabled"));
  expect(Date.now() - started).toBeGreaterThan(GRACE_MS);
  for (const name of ["retained", "neighbour"]) expect(await bench.standing(name)).toBe("enabled");
});

test("work stops when another takes the lease, and goes on only when it is free again", async () => {
  await giveLeaseTo("another");
  expect(await operator.ended()).toBe(1);
  expect(operator.log()).toContain(`Lost the lease ${OPERATOR}: another holds it`);

  const printed = operator.log().length;
  operator.start();
  const object = await ns.apply(principals("postponed", "krb", ["postponed"]));
  await eventually(() => expect(operator.log().slice(printed)).toContain("Waiting for the lease"));
  await consistently(async () => expect(await ns.get("Principals", "postponed")).toEqual(object), 2000);
  await giveLeaseTo("");
  await waitReady(object);
  expect((await ns.get("Principals", "postponed")).metadata.finalizers).toEqual([`${GROUP}/finalizer`]);
});

test("cut off from the API server, it stops before another may take its lease", async () => {
  operator.proxy.set("stalled");
  expect(await operator.ended()).toBe(1);
  expect(Date.now() - Date.parse((await lease()).renewTime)).toBeLessThan(LEASE_MS);
  expect(operator.log()).toContain("it could not be renewed");
  await operator.dispose();
  await giveLeaseTo("");
});

test("a leader that is stopped releases the lease, and the other replica takes over", async () => {
  await reinstallOperator({ replicas: 2 });
  const { name } = (await leaderPod()).metadata;
  const standby = (await operatorPods()).find(({ metadata }) => metadata.name !== name)!.metadata.name;
  await bench.publish("before", ["before"]);
  expect(await operatorNamespace.logs(standby)).not.toContain(ns.name);

  await operatorNamespace.remove("Pod", name);
  // Unless it is released, nobody can have it for a whole lease after its last renewal.
  await eventually(async () => expect(["", name]).not.toContain((await lease()).holderIdentity), 10_000);
  await bench.client.login(await bench.publish("after", ["after"]), "after");
});
