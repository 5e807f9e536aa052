import { Redacted } from "effect";
import { expect, test } from "vitest";
import type { Manifest } from "../../e2e/support/api.ts";
import { keytabEntries, startWorkbench } from "../support/workbench.ts";

const podHosts = (set: string, ...ordinals: number[]) =>
  ordinals.map((n) => `${set}-${n}.peers.auth.svc.cluster.local`);

const statefulSet = (name: string, replicas: number, more: object = {}) => ({
  kind: "StatefulSet",
  metadata: { name },
  spec: { replicas, serviceName: "peers", ...more },
});

/** Expects exactly these hosts in the Secret's keytab, and returns each one's key version and value. */
function expectHosts(stored: Manifest, hosts: string[]): Record<string, string> {
  const keys = Object.fromEntries(
    keytabEntries(stored).map(({ name, key }) => [
      name.split("/")[1],
      `${key.version} ${Redacted.value(key.value).toString("hex")}`,
    ]),
  );
  expect(Object.keys(keys).toSorted()).toEqual(hosts.toSorted());
  return keys;
}

test("with minReplicas and serviceName the keys precede the StatefulSet, and minReplicas is a floor", async () => {
  const { ns } = await startWorkbench();
  const statefulSets = [{ name: "early", minReplicas: 2, serviceName: "peers" }];
  const two = expectHosts(
    await ns.publish("zk", [{ name: "zk", hosts: { statefulSets } }]),
    podHosts("early", 0, 1),
  );

  await ns.apply(statefulSet("early", 3));
  expectHosts(ns.get("Secret", "zk"), podHosts("early", 0, 1, 2));
  await ns.apply(statefulSet("early", 0));
  expect(expectHosts(ns.get("Secret", "zk"), Object.keys(two))).toEqual(two);
});

test("pods are counted from the StatefulSet's first ordinal", async () => {
  const { ns } = await startWorkbench();
  await ns.apply(statefulSet("late", 2, { ordinals: { start: 7 } }));
  const stored = await ns.publish("dn", [{ name: "dn", hosts: { statefulSets: [{ name: "late" }] } }]);
  expectHosts(stored, podHosts("late", 7, 8));
});

test("a missing StatefulSet is waited for, and its deletion removes nothing", async () => {
  const { ns, client } = await startWorkbench();
  const hosts = podHosts("nodes", 0, 1);
  await ns.ask("hdfs", [{ name: "hdfs", hosts: { statefulSets: [{ name: "nodes" }] } }]);
  expect(ns.expectReason("hdfs", "StatefulSetNotFound").error).toContain("nodes");

  await ns.apply(statefulSet("nodes", 2));
  ns.expectReady("hdfs");
  const keys = expectHosts(ns.get("Secret", "hdfs"), hosts);

  await ns.remove("StatefulSet", "nodes");
  ns.expectReason("hdfs", "StatefulSetNotFound");
  expect(expectHosts(ns.get("Secret", "hdfs"), hosts)).toEqual(keys);
  for (const host of hosts) client.login(ns.get("Secret", "hdfs"), `hdfs/${host}`);
});

test("pods above minReplicas also keep their keys while the StatefulSet is gone", async () => {
  const { ns, client, advance } = await startWorkbench();
  await ns.apply(statefulSet("wide", 3));
  const entry = {
    name: "nm",
    hosts: { statefulSets: [{ name: "wide", minReplicas: 1, serviceName: "peers" }] },
  };
  const first = await ns.publish("nm", [entry]);

  await ns.remove("StatefulSet", "wide");
  await advance("2 minutes");
  expect(ns.get("Secret", "nm").data).toEqual(first.data);
  const stored = await ns.publish("nm", [entry, "neighbour"]);
  expect(ns.status("nm").totalPrincipalCount).toBe(4);
  for (const host of podHosts("wide", 0, 1, 2)) client.login(stored, `nm/${host}`);
});
