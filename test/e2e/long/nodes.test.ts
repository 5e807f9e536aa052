import { beforeAll, expect, onTestFinished, test } from "vitest";
import { failuresIn, startLogins } from "../realm-keys/traffic.ts";
import { requireOnWrite } from "../support/admission.ts";
import { api, type Manifest } from "../support/api.ts";
import { type Client, createClient } from "../support/client.ts";
import { waitWarning } from "../support/events.ts";
import { consistently, eventually, eventuallyOften } from "../support/eventually.ts";
import { runOperator } from "../support/host-operator.ts";
import { condition } from "../support/invariants.ts";
import { krbServer, principals, secretText } from "../support/manifests.ts";
import { createNamespace, type Namespace } from "../support/namespace.ts";
import {
  cutOff,
  drain,
  FIRST_NODE,
  nodeOf,
  reconnect,
  scheduleOn,
  uncordon,
  withNodes,
} from "../support/nodes.ts";
import { stopInstalledOperator } from "../support/operator.ts";
import { changeServer, inKdc } from "../support/realm.ts";
import { loginAt, podsOf, servingOf } from "../support/replicas.ts";
import { waitReady, waitStatus } from "../support/status.ts";

withNodes(3);

const CLIENTS = 20;
const AFTER_S = 20;

let ns: Namespace;
let server: Manifest;
let app: Manifest;
let clients: Client[];

const primary = () => ns.get("Pod", "krb-0");

/** Gives a function that stops all clients, and checks that none of their logins failed. */
async function startClients() {
  const loops = await Promise.all(clients.map((client) => startLogins(client, app, "app", "", 1)));
  return async (what: string) => {
    const rounds = await Promise.all(loops.map((loop) => loop.stop()));
    console.log(
      `${what}: ${rounds.flat().length} logins, at least ${Math.min(...rounds.map(({ length }) => length))} by each client`,
    );
    expect(failuresIn(rounds.flat())).toEqual([]);
  };
}

beforeAll(async () => {
  ns = await createNamespace("nodes");
  server = await scheduleOn(["node2"], async () =>
    waitReady(await ns.apply(krbServer("krb", { failover: { after: `${AFTER_S}s` } }))),
  );
  await changeServer(ns, "krb", { replicas: 3 });
  await waitReady(await ns.apply(principals("app", "krb", ["app"])));
  app = await ns.get("Secret", "app");
  clients = await scheduleOn([FIRST_NODE], () =>
    Promise.all(Array.from({ length: CLIENTS }, (_, at) => createClient(ns, { name: `client-${at}` }))),
  );
});

test("three KDCs spread over three nodes", async () => {
  expect((await podsOf(ns, "krb")).map(nodeOf).sort()).toEqual(["node1", "node2", "node3"]);
});

test("logins go on while a node is drained", async () => {
  const stop = await startClients();
  await drain("node3");
  await eventually(async () => expect(await servingOf(ns, "krb")).toHaveLength(2));
  await uncordon("node3");
  await waitStatus(server, ({ status }) =>
    expect(status).toMatchObject({ processed: true, readyReplicas: 3 }),
  );
  await stop("drain");
});

test("a primary whose node is cut off is replaced in time, and has stopped serving before that", async () => {
  const old = await primary();
  const node = nodeOf(old);
  await inKdc(ns, "krb-0", "kadmin.local addprinc -pw by-hand manual");
  await eventually(() => loginAt(ns, "krb-replica-0", "manual", "by-hand"));
  const conf = secretText(app, "krb5.conf").replace(
    /(^ +kdc = .*\n)+/m,
    `    kdc = ${old.status.podIP}:8088\n`,
  );
  await clients[0]!.run("kinit -k -t krb5.keytab app", { secret: app, files: { "krb5.conf": conf } });
  const stop = await startClients();

  await cutOff(node);
  onTestFinished(() => reconnect(node).then(() => {}));
  const cutAt = Date.now();
  const later = await ns.apply(principals("later", "krb", ["later"]));
  await consistently(
    async () => expect((await primary()).metadata.uid).toBe(old.metadata.uid),
    (AFTER_S - 2) * 1000,
  );
  await eventuallyOften(async () =>
    expect(condition(await ns.get("Principals", "later"), "Ready")?.status).toBe("True"),
  );
  const seconds = (Date.now() - cutAt) / 1000 - AFTER_S;
  console.log(`Writes resumed ${seconds.toFixed(1)} s after failover.after had passed`);
  expect(seconds).toBeLessThan(30);

  expect(condition(await api.get("Node", node), "Ready")?.status, "Kubernetes has not noticed").toBe("True");
  expect(nodeOf(await primary())).not.toBe(node);
  await waitWarning(server, "FailedOver", /may be lost/);
  await clients[0]!.login(await ns.get("Secret", later.metadata.name), "later");
  await clients[0]!.run("kpasswd manual", { secret: app, stdin: "by-hand\nchanged again\nchanged again\n" });

  // The old pod still runs when its node returns, until the kubelet learns that it was deleted.
  const tries = `until [[ -e /tmp/back ]]; do timeout 1 kinit -k -t krb5.keytab app 2>&1 && echo SERVED; sleep 0.1; done; true`;
  const asked = clients[0]!.run(tries, { secret: app, files: { "krb5.conf": conf } });
  await reconnect(node);
  await consistently(async () => expect(await servingOf(ns, "krb")).toHaveLength(3), 20_000);
  await clients[0]!.run("touch /tmp/back");
  expect(await asked).not.toContain("SERVED");
  expect(await asked).toContain("Cannot contact any KDC");
  await stop("cut");
  await waitReady(server);
  for (const pod of await servingOf(ns, "krb")) await loginAt(ns, pod, "manual", "changed again");
});

test("a failover that is killed after each step happens once, while clients log in", async () => {
  await ns.dispose();
  const bench = await scheduleOn(["node2"], async () => {
    const made = await createNamespace("nodes-kill");
    await waitReady(await made.apply(krbServer("krb", { failover: { after: "10s" } })));
    return made;
  });
  const scaled = await changeServer(bench, "krb", { replicas: 3 });
  await waitReady(await bench.apply(principals("app", "krb", ["app"])));
  const client = await scheduleOn([FIRST_NODE], () => createClient(bench));
  const traffic = await startLogins(client, await bench.get("Secret", "app"), "app");
  const observe = async () => {
    const [pod, claim] = [
      await bench.find("Pod", "krb-0"),
      await bench.find("PersistentVolumeClaim", "data-krb-0"),
    ];
    const { downSince, replacing, lastTime } = (await bench.get("KrbServer", "krb")).status.failover;
    const isClaimDeleted = claim?.metadata.deletionTimestamp !== undefined;
    return {
      pod: pod?.metadata.uid,
      claim: claim?.metadata.uid,
      isClaimDeleted,
      downSince,
      replacing,
      lastTime,
    };
  };
  const before = await observe();
  await stopInstalledOperator();

  /** Runs an operator that may not delete `held`, and kills it once the cluster has this state. */
  const step = async (held: string, expected: object) => {
    const allow = await requireOnWrite(bench, [held], "false", ["DELETE"]);
    const kill = await runOperator(bench);
    await eventuallyOften(async () => expect(await observe()).toMatchObject(expected))
      .finally(kill)
      .finally(allow);
    return observe();
  };
  await cutOff("node2");
  onTestFinished(() => reconnect("node2").then(() => {}));
  const { downSince } = await step("persistentvolumeclaims", { downSince: expect.any(String) });
  const replacing = { podUid: before.pod, claimUid: before.claim };
  const { lastTime } = await step("persistentvolumeclaims", { downSince, replacing, isClaimDeleted: false });
  await step("pods", { pod: before.pod, isClaimDeleted: true });
  await step("configmaps", { pod: expect.not.stringMatching(before.pod) });
  const successor = await eventually(async () => {
    expect(nodeOf(await bench.get("Pod", "krb-0"))).toMatch(/node[13]/);
    return observe();
  });
  const kill = await runOperator(bench);
  await eventuallyOften(() => inKdc(bench, "krb-0", "cat /var/lib/krb5kdc/realm-id")).finally(kill);

  await runOperator(bench);
  await waitReady(await bench.apply(principals("later", "krb", ["later"])));
  await client.login(await bench.get("Secret", "later"), "later");
  await waitStatus(scaled, ({ status }) =>
    expect(status.failover).toEqual({ lastTime, avoidedNode: "node2" }),
  );
  expect(await observe()).toMatchObject({ pod: successor.pod, claim: successor.claim });
  expect(failuresIn(await traffic.stop())).toEqual([]);
});
