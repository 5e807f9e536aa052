import { expect, test } from "vitest";
import { failuresIn, startLogins } from "./realm-keys/traffic.ts";
import { waitWarning } from "./support/events.ts";
import { eventually } from "./support/eventually.ts";
import { loginAt } from "./support/replicas.ts";
import { waitStatus } from "./support/status.ts";
import { keepFromRunning } from "./support/volume.ts";
import { createWorkbench } from "./support/workbench.ts";

test("a primary that cannot run is replaced from a replica, and writes resume", async () => {
  const bench = await createWorkbench("failover", { replicas: 2, failover: { after: "10s" } });
  const { ns, server, client } = bench;
  const app = await bench.publish("app", ["app", "HTTP/web"]);
  await bench.kadmin("addprinc -pw by-hand manual");
  await eventually(() => loginAt(ns, "krb-replica-0", "manual", "by-hand"));
  const claim = await ns.get("PersistentVolumeClaim", "data-krb-0");
  const traffic = await startLogins(client, app, "app", "HTTP/web");

  await keepFromRunning(ns, "krb-0");
  await waitWarning(
    server,
    "FailedOver",
    /replaced from krb-replica-0, whose last change is of .* may be lost/,
  );

  await client.login(await bench.publish("later", ["later"]), "later");
  await loginAt(ns, "krb-0", "manual", "by-hand");
  expect(failuresIn(await traffic.stop())).toEqual([]);
  expect((await ns.get("PersistentVolumeClaim", "data-krb-0")).metadata.uid).not.toBe(claim.metadata.uid);
  await waitStatus(server, ({ status }) =>
    expect({ ...status.failover, avoidedNode: undefined }).toEqual({ lastTime: expect.any(String) }),
  );
});
