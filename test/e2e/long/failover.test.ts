import { expect, test } from "vitest";
import { requireOnWrite } from "../support/admission.ts";
import { warningsOf } from "../support/events.ts";
import { consistently, eventually } from "../support/eventually.ts";
import { stopInstalledOperator } from "../support/operator.ts";
import { changeServer, inKdc } from "../support/realm.ts";
import { servingOf } from "../support/replicas.ts";
import { waitStatus } from "../support/status.ts";
import { keepFromRunning, processesOf } from "../support/volume.ts";
import { createWorkbench, type Workbench } from "../support/workbench.ts";

const claimOf = async ({ ns }: Workbench) => {
  const { uid, deletionTimestamp } = (await ns.get("PersistentVolumeClaim", "data-krb-0")).metadata;
  return { uid, deletionTimestamp };
};

const waitFailover = ({ server }: Workbench, expected: object) =>
  waitStatus(server, ({ status }) => expect(status.failover).toMatchObject(expected));

async function expectClaimStays(bench: Workbench, seconds: number) {
  const claim = await claimOf(bench);
  await consistently(async () => expect(await claimOf(bench)).toEqual(claim), seconds * 1000);
}

test.concurrent("without spec.failover, a primary that cannot run is left alone", async () => {
  const bench = await createWorkbench("no-failover", { replicas: 2 });
  await keepFromRunning(bench.ns, "krb-0");
  await expectClaimStays(bench, 30);
  expect((await bench.ns.get("KrbServer", "krb")).status.failover).toBeUndefined();
});

test.concurrent(
  "there is no failover without a ready replica, and one as soon as a replica has been ready for as long",
  async () => {
    const bench = await createWorkbench("no-replica", { replicas: 2, failover: { after: "10s" } });
    const { ns } = bench;
    const allow = await requireOnWrite(ns, ["pods"], "object.metadata.name != 'krb-replica-0'", ["CREATE"]);
    await ns.removeAndWait("Pod", "krb-replica-0");
    await keepFromRunning(ns, "krb-0");
    await waitFailover(bench, {
      message: "The primary is down, and is not replaced while no replica is ready.",
    });
    await expectClaimStays(bench, 25);

    await allow();
    // The StatefulSet's controller has backed off, and acts again on any change.
    await ns.patch("StatefulSet", "krb-replica", {
      metadata: { annotations: { "example.com/retry": "now" } },
    });
    await waitFailover(bench, { lastTime: expect.any(String) });
    await eventually(async () => expect(await servingOf(ns, "krb")).toHaveLength(2));
  },
);

test.concurrent("a successor that fails too is not replaced again", async () => {
  const bench = await createWorkbench("no-loop", { replicas: 2, failover: { after: "30s" } });
  await keepFromRunning(bench.ns, "krb-0");
  await waitFailover(bench, { unproven: true });
  await waitStatus(bench.server, ({ status }) => expect(status.failover.replacing).toBeUndefined());
  await keepFromRunning(bench.ns, "krb-0");
  await waitFailover(bench, { message: expect.stringContaining("since the last failover") });
  await expectClaimStays(bench, 45);
  expect(new Set(await warningsOf(bench.server, "FailedOver")).size).toBe(1);
});

test("a primary with spec.failover serves on without the operator, and one without it needs no confirmation", async () => {
  const [kept, dropped] = await Promise.all(
    ["kept", "dropped"].map((name) => createWorkbench(name, { replicas: 2, failover: { after: "10s" } })),
  );
  const lease = ({ ns }: Workbench) => inKdc(ns, "krb-0", "cat /tmp/failover-after 2>/dev/null || echo none");
  for (const bench of [kept, dropped])
    await eventually(async () => expect(await lease(bench)).toMatch(/^10 /));
  await changeServer(dropped.ns, "krb", { failover: null });
  expect(await lease(dropped)).toBe("none\n");

  const daemons = () =>
    Promise.all(
      ["krb5kdc", "kadmind"].map(async (name) => (await processesOf(kept.ns, "krb-0", name))[0]?.[0]),
    );
  const before = await daemons();
  await stopInstalledOperator();
  await consistently(async () => expect(await daemons()).toEqual(before), 30_000);
});
