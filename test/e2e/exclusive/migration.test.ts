import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createHostOperator } from "../faults/host-operator.ts";
import { OLD_CRDS, OLD_KRB5_CONF, OLD_PASSWORD, startOldKdc } from "../faults/krb-operator2.ts";
import { keysIn } from "../faults/witness.ts";
import { api } from "../support/api.ts";
import { createClient } from "../support/client.ts";
import { kubectl } from "../support/cluster.ts";
import { eventually } from "../support/eventually.ts";
import { WRONG_KEY } from "../support/kinit.ts";
import { GROUP, krbServer, principals, secret, secretData, secretText } from "../support/manifests.ts";
import { createNamespace } from "../support/namespace.ts";
import { stopInstalledOperator } from "../support/operator.ts";
import { ROOT } from "../support/process.ts";
import { reinstallOperator } from "../support/release.ts";
import { waitReady, waitReason, waitStatus } from "../support/status.ts";
import { createWorkbench } from "../support/workbench.ts";

// These tests follow one another: the first removes the CRDs, and with them every object of both kinds.

const CRD = "CustomResourceDefinition";
const [SERVERS, PRINCIPALS] = ["krbservers", "principalss"].map((plural) => `${plural}.${GROUP}`);

test("deleting the CRDs counts as Retain", async () => {
  const bench = await createWorkbench("crd-deletion", { deletionPolicy: "Delete" });
  const { ns, client } = bench;
  const { data } = await bench.publish("app", ["app"]);

  await api.remove(CRD, PRINCIPALS);
  await eventually(async () => expect(await ns.find("Principals", "app")).toBeUndefined());
  const kept = await ns.get("Secret", "app");
  expect([kept.data, kept.metadata.ownerReferences]).toEqual([data, undefined]);
  await client.login(kept, "app");

  await api.removeAndWait(CRD, SERVERS);
  for (const object of [ns.get("Secret", "krb-realm"), ns.get("PersistentVolumeClaim", "data-krb-0")]) {
    const { deletionTimestamp, ownerReferences } = (await object).metadata;
    expect([deletionTimestamp, ownerReferences]).toEqual([undefined, undefined]);
  }
  await eventually(async () => expect(await api.find(CRD, PRINCIPALS)).toBeUndefined());
  await stopInstalledOperator();
  await ns.dispose();
});

test.each([
  ["managing CRDs is switched off", ["--manage-crds=false"], undefined],
  ["this account may not get customresourcedefinitions", [], ["krb-operator", "default"]],
])("without its CRDs it exits, and says so, when %s", async (cause, flags, account) => {
  const operator = await createHostOperator(flags, account);
  onTestFinished(() => operator.dispose());
  operator.start();
  expect(await operator.ended()).toBe(1);
  expect(operator.log()).toContain(`${GROUP} is not installed, and ${cause}. Ask a cluster administrator`);
});

test("it creates an absent CRD, and leaves a newer one as it is", async () => {
  const operator = await createHostOperator([]);
  onTestFinished(async () => {
    await operator.dispose();
    for (const name of [SERVERS, PRINCIPALS]) await api.removeAndWait(CRD, name);
  });
  const metadata = { name: SERVERS, annotations: { [`${GROUP}/crd-revision`]: "1000" } };
  const { spec } = await api.apply({ ...OLD_CRDS[0], metadata });
  operator.start();
  await eventually(() => expect(operator.log()).toContain("Holding the lease"));
  expect((await api.get(CRD, SERVERS)).spec).toEqual(spec);
  expect((await api.get(CRD, PRINCIPALS)).spec.names.categories).toContain("kerberos");
});

const guide = readFileSync(join(ROOT, "docs/migration.md"), "utf8");

test("a user of krb-operator2 follows the guide, and the keytabs that pods hold log in at the new KDC", async () => {
  for (const crd of OLD_CRDS) await api.apply(crd);
  const ns = await createNamespace("migration");
  const follow = (command: string) => {
    expect(guide).toContain(`kubectl -n test ${command}\n`);
    return kubectl("-n", ns.name, ...command.split(" "));
  };

  const [keytab, client] = await Promise.all([startOldKdc(ns), createClient(ns)]);
  const old = await ns.apply({
    ...secret(
      "cluster-keytab",
      { "cluster.keytab": keytab, user2: OLD_PASSWORD },
      { labels: { app: "krb" } },
    ),
    type: "opaque",
  });
  const entry = (name: string, type: string) => {
    return { name, keytab: "cluster.keytab", secret: { name: "cluster-keytab", type } };
  };
  const server = await eventually(() => ns.apply(krbServer("my-krb")));
  const owner = await ns.apply(
    principals("my-krb1", "my-krb", [
      { ...entry("client1", "Keytab"), password: { type: "static", value: "mypass" } },
      entry("user2", "KeytabAndPassword"),
    ]),
  );
  await ns.patch("KrbServer", "my-krb/status", { status: { processed: true, error: "" } });
  const counts = { lastPrincipalCount: 2, totalPrincipalCount: 2 };
  await ns.patch("Principals", "my-krb1/status", { status: { processed: true, error: "", ...counts } });
  const undecodable = [
    await ns.apply({ ...krbServer("no-realm"), spec: {} }),
    await ns.apply(principals("no-name", "my-krb", [{ keytab: "a.keytab" }])),
  ];

  const asBefore = { secret: old, files: { "krb5.conf": OLD_KRB5_CONF }, stdin: `${OLD_PASSWORD}\n` };
  const oldPodsLogIn = () =>
    client.run(
      "kinit user2; kinit -kt cluster.keytab user2; kinit -kt cluster.keytab client1; kvno -k cluster.keytab user2",
      asBefore,
    );
  await eventually(oldPodsLogIn);
  const versions = keysIn(old).map(({ principal, version }) => `${principal} ${version}`);
  expect(versions.filter((text) => text === "client1@EXAMPLE.COM 2").length).toBeGreaterThan(1);

  await follow(`annotate secret -l app=krb ${GROUP}/adopt=true`);
  await reinstallOperator();
  // Until its first pass an object has krb-operator2's status, which keeps none of our invariants.
  for (const { kind, metadata } of [server, owner]) {
    await eventually(async () =>
      expect((await ns.get(kind, metadata.name)).status).toHaveProperty("conditions"),
    );
  }
  await waitReason(server, "NameTaken");
  await waitReason(owner, "ServerNotReady");
  for (const object of undecodable) await waitReason(object, "InvalidSpec");
  await oldPodsLogIn();

  await follow("delete deployment,service my-krb");
  await follow("wait --for=condition=Ready --timeout=5m krbserver/my-krb principals/my-krb1");
  await eventually(oldPodsLogIn);
  const adopted = await ns.get("Secret", "cluster-keytab");
  expect([adopted.type, adopted.metadata.uid]).toEqual(["opaque", old.metadata.uid]);
  expect(Object.keys(secretData(adopted)).sort()).toEqual(["cluster.keytab", "krb5.conf", "user2"]);
  expect(secretText(adopted, "user2")).toBe(OLD_PASSWORD);
  expect(keysIn(old)).toEqual(expect.arrayContaining(keysIn(adopted)));
  for (const name of ["client1", "user2"]) await client.login(adopted, name);
  await expect(client.loginByPassword(adopted, "client1", "mypass")).rejects.toThrow("Password incorrect");

  await follow(`annotate principals my-krb1 ${GROUP}/rekey=migrated`);
  await waitStatus(owner, ({ status }) => expect(status.rotation.lastHandledRekey).toBe("migrated"));
  await waitReady(owner);
  await client.loginByPassword(adopted, "client1", "mypass");
  await client.login(await ns.get("Secret", "cluster-keytab"), "client1");
  await expect(client.login(adopted, "client1")).rejects.toThrow(WRONG_KEY);

  for (const { kind, metadata } of undecodable) await ns.removeAndWait(kind, metadata.name);
});
