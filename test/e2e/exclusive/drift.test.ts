import { beforeAll, expect, test } from "vitest";
import type { Manifest } from "../support/api.ts";
import { eventually } from "../support/eventually.ts";
import { condition } from "../support/invariants.ts";
import { GROUP, krbServer, principals } from "../support/manifests.ts";
import { waitReady, waitReason } from "../support/status.ts";
import { createWorkbench, type Workbench } from "../support/workbench.ts";

// These promise 2 s, so they run while no other test takes the cores.
const PROMPTLY = 2000;

let realm: Workbench;
beforeAll(async () => {
  realm = await createWorkbench("drift");
});

const content = ({ spec, data, metadata }: Manifest) => ({ spec, data, labels: metadata.labels });

test.for([
  ["deleted", undefined],
  ["given another keytab", { data: { "krb5.keytab": "AAAA", drift: "AAAA" } }],
  ["stripped of its data", { data: null }],
  ["stripped of its labels", { metadata: { labels: null } }],
  ["stripped of its record", { metadata: { annotations: null } }],
  ["given a garbled record", { metadata: { annotations: { [`${GROUP}/record`]: "1.x.{" } } }],
] as const)("a keytab Secret that is %s is back within 2 s, with the same keys", async ([how, patch]) => {
  const name = how.replaceAll(" ", "-");
  const first = await realm.publish(name, [
    { name, secret: { type: "KeytabAndPassword", passwordKey: "drift" } },
  ]);
  await (patch ? realm.ns.patch("Secret", name, patch) : realm.ns.remove("Secret", name));
  await eventually(async () => {
    const now = await realm.ns.get("Secret", name);
    expect([content(now), now.metadata.annotations]).toEqual([content(first), first.metadata.annotations]);
  }, PROMPTLY);
});

test("a change of what the operator set in a server's object is undone within 2 s, and the pod stays", async () => {
  const { ns } = realm;
  const { uid } = (await ns.get("Pod", "krb-0")).metadata;
  const container = "/spec/template/spec/containers/0";
  const edits = [
    ["StatefulSet", "krb", [{ op: "add", path: `${container}/args`, value: ["x"] }]],
    ["StatefulSet", "krb", [{ op: "remove", path: `${container}/readinessProbe` }]],
    ["Service", "krb", [{ op: "remove", path: "/spec/ports/4" }]],
    ["Service", "krb", { spec: { type: "NodePort", selector: { other: "x" } } }],
    ["Service", "krb", { metadata: { labels: { [`${GROUP}/kdc`]: null } } }],
    ["ConfigMap", "krb-krb5", { data: { "krb5.conf": "" } }],
    ["ConfigMap", "krb-krb5", { data: { "krb5.conf": "x" }, immutable: true }],
    ["Secret", "krb-admin", { data: { krb5_pass: "eA==" } }],
    ["Secret", "krb-realm", { metadata: { labels: null } }],
  ] as const;
  for (const [kind, name, edit] of edits) {
    const before = content(await ns.get(kind, name));
    expect(content(await ns.patch(kind, name, edit))).not.toEqual(before);
    await eventually(async () => expect(content(await ns.get(kind, name))).toEqual(before), PROMPTLY);
  }
  await waitReady(realm.server);
  expect((await ns.get("Pod", "krb-0")).metadata.uid).toBe(uid);
});

test("a deleted object of a server is made again within 2 s, with the same data", async () => {
  const { ns } = realm;
  const keytab = await realm.publish("alice", ["alice"]);
  const owned = [
    "Secret/krb-kdc",
    "Secret/krb-admin",
    "ConfigMap/krb-kdc",
    "ConfigMap/krb-krb5",
    "Service/krb",
    "StatefulSet/krb",
  ];
  for (const [kind, name] of owned.map((text) => text.split("/"))) {
    const before = await ns.get(kind, name);
    await ns.remove(kind, name);
    const after = await eventually(() => ns.get(kind, name), PROMPTLY);
    expect(after.metadata.uid).not.toBe(before.metadata.uid);
    expect(after.data).toEqual(before.data);
  }
  await eventually(() => realm.client.login(keytab, "alice"));
});

test("a Principals that comes before its server says so, and is Ready within 2 s of it", async () => {
  const { ns } = realm;
  const object = await waitReason(await ns.apply(principals("early", "late", ["early"])), "ServerNotFound");
  expect(object.status.error).toContain(`${ns.name}/late`);
  const server = await waitReady(await ns.apply(krbServer("late")));
  const since = (ready: Manifest) => Date.parse(condition(ready, "Ready")?.lastTransitionTime);
  expect(since(await waitReady(object)) - since(server)).toBeLessThanOrEqual(PROMPTLY);
});
