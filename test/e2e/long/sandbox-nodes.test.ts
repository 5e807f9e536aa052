import { describe, expect, test } from "vitest";
import { api } from "../support/api.ts";
import { type Client, createClient } from "../support/client.ts";
import { unknownMitImage } from "../support/cluster.ts";
import { eventually } from "../support/eventually.ts";
import { createNamespace } from "../support/namespace.ts";
import {
  cutOff,
  drain,
  nodeNames,
  nodeOf,
  reconnect,
  scheduleOn,
  uncordon,
  withNodes,
} from "../support/nodes.ts";
import { createRealm, inKdc } from "../support/realm.ts";
import { waitPodReady } from "../support/status.ts";
import { DATA } from "../support/volume.ts";

const TIMED_OUT = 124;

const connect = async (client: Client, address: string) =>
  (await client.attempt(`timeout 5 bash -c ': <>"/dev/tcp/$0/8088"' "$1"`, { args: [address] })).code;

describe("with three nodes", () => {
  withNodes(3);

  test("pods reach a KDC on another node, unless that is cut off, and its volume ties it there", async () => {
    const ns = await createNamespace("nodes");
    const storage = { storageClassName: "limited", size: "64Mi" };
    const { keytab } = await scheduleOn(["node2"], () => createRealm(ns, "krb", { storage }, ["alice"]));
    expect(await inKdc(ns, "krb-0", `df --output=size -m ${DATA}`)).toMatch(/\b64\n/);
    // An image that is loaded after the nodes have joined.
    const image = await unknownMitImage();
    const clients: Client[] = [];
    for (const name of ["node1", "node3"]) {
      clients.push(await scheduleOn([name], () => createClient(ns, { name, image })));
      expect(nodeOf(await ns.get("Pod", name))).toBe(name);
    }
    const { podIP } = (await ns.get("Pod", "krb-0")).status;
    const connections = () => Promise.all(clients.map((client) => connect(client, podIP)));
    for (const client of clients) expect(await client.login(keytab, "alice")).toContain("krbtgt/");

    await cutOff("node2");
    expect(await connections()).toEqual([TIMED_OUT, TIMED_OUT]);
    await reconnect("node2");
    expect(await connections()).toEqual([0, 0]);

    await drain("node2");
    const waiting = await eventually(async () => {
      const pod = await ns.get("Pod", "krb-0");
      expect(pod.status.conditions[0].message).toContain("PersistentVolume's node affinity");
      return pod;
    });
    await uncordon("node2");
    expect(nodeOf(await waitPodReady(waiting))).toBe("node2");
    await cutOff("node3");
  });
});

test("one node is left afterwards, whose claims are bound at once", async () => {
  expect(await nodeNames()).toEqual(["node1"]);
  expect(new Set((await api.list("Pod")).flatMap((pod) => nodeOf(pod) ?? []))).toEqual(new Set(["node1"]));
  const ns = await createNamespace("one-node");
  const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Mi" } } };
  await ns.apply({ kind: "PersistentVolumeClaim", metadata: { name: "unused" }, spec });
  await eventually(async () =>
    expect((await ns.get("PersistentVolumeClaim", "unused")).status.phase).toBe("Bound"),
  );
});
