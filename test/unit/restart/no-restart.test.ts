import { expect, test } from "vitest";
import { GROUP } from "../../e2e/support/manifests.ts";
import { rotated, withoutOlder } from "../support/generations.ts";
import { POD_KEYS, startShop } from "./workloads.ts";

test("a label, on the workload or on its Secret, restarts nothing", async () => {
  const shop = await startShop();
  await shop.request("rotate");
  const app = await shop.addWorkload("app", { label: null });
  await app.edit({ metadata: { labels: { [`${GROUP}/restart`]: "shop" } } });
  const secretTemplate = { labels: { team: "a" } };
  shop.cluster
    .api("Principals")
    .put("shop", { metadata: { generation: 9 }, spec: { secretTemplate } }, "auth");
  await shop.operator().settle();
  expect(shop.cluster.get("Secret", "auth/shop").metadata.labels.team).toBe("a");
  expect(app.get().metadata.annotations[POD_KEYS]).toBeDefined();
  expect(app.restarts()).toBe(0);
});

test("a Secret that comes back restarts nothing, at rest or while a key is staged", async () => {
  const shop = await startShop();
  await shop.ask(["shop"], "1h");
  const app = await shop.addWorkload("app");
  await shop.operator().remove("Secret", "auth/shop");
  expect(app.restarts()).toBe(0);
  await shop.request("rotate");
  await app.rollOut();
  await shop.operator().advance("5 seconds");
  await shop.operator().remove("Secret", "auth/shop");
  await shop
    .operator()
    .apply("auth", { kind: "Secret", metadata: { name: "shop" }, data: { "krb5.keytab": "" } });
  expect(shop.operator().keytab("auth/shop", "shop")).toHaveLength(3);
  expect(app.restarts()).toBe(1);
});

test("a switch, a dropped old key and a restart of the operator restart nothing, and write nothing", async () => {
  const shop = await startShop({ server: { tickets: { maxLifetime: "1m" } }, strategy: "KeepType" });
  const app = await shop.addWorkload("app");
  await shop.request("rotate");
  await app.rollOut();
  await app.rollOut();
  const patches = shop.cluster.api("Deployment").count("patch");
  await shop.operator().advance("2 minutes");
  expect(shop.operator().keytab("auth/shop", "shop")).toHaveLength(1);
  await shop.restartOperator();
  await shop.operator().advance("1 minute");
  expect([app.restarts(), shop.cluster.api("Deployment").count("patch")]).toEqual([2, patches]);
});

test("a neighbour that is added or removed restarts nothing, but its rotation does", async () => {
  const fixed = { name: "shop", password: { value: "never rotates" } };
  const shop = await startShop({ list: [fixed] });
  const app = await shop.addWorkload("app");
  await shop.ask([fixed, "first"]);
  await shop.ask([fixed, "second"]);
  expect(app.restarts()).toBe(0);
  await shop.request("rotate");
  expect(app.restarts()).toBe(1);
});

test("only the keytab that the pods name counts, and none for ticket-only pods", async () => {
  const fixed = { name: "shop", password: { value: "never rotates" }, keytab: "shop.keytab" };
  const shop = await startShop({ list: [fixed, "other"] });
  const named = await shop.addWorkload("named", { annotations: { [`${GROUP}/keytab`]: "shop.keytab" } });
  const ticketOnly = await shop.addWorkload("ticket-only", {
    annotations: { [`${GROUP}/login`]: "other", [`${GROUP}/ticket-only`]: "true" },
  });
  await shop.request("rotate");
  expect([shop.version("other"), named.restarts(), ticketOnly.restarts()]).toEqual([2, 0, 0]);
});

test("with a keytab for each pod, only the present pods' keys count", async () => {
  const ofPod = (pod: string, password?: object) => ({ name: pod, keytab: `${pod}.keytab`, password });
  const fixed = { value: "never rotates" };
  const list = [ofPod("db-0"), ofPod("db-1", fixed), ofPod("db-2", fixed), ofPod("db-3"), ofPod("dc-1")];
  const shop = await startShop({ list });
  const db = await shop.addWorkload("db", {
    kind: "StatefulSet",
    annotations: { [`${GROUP}/keytab`]: "{pod}.keytab" },
    spec: { ordinals: { start: 1 } },
  });
  await shop.request("rotate", "1");
  await db.edit({ spec: { replicas: 3 } });
  expect([shop.version("db-3"), db.restarts()]).toEqual([2, 0]);
  await shop.request("rotate", "2");
  expect([shop.version("db-0"), shop.version("db-3"), db.restarts()]).toEqual([3, 2, 1]);
});

test("an annotation that is removed, garbled or put back as it once was is repaired without a restart", async () => {
  const shop = await startShop();
  const app = await shop.addWorkload("app");
  const stored = () => app.get().metadata.annotations[POD_KEYS];
  const first = stored();
  await shop.request("rotate");
  await app.rollOut();
  const { keys } = JSON.parse(stored());
  for (const text of [first, null]) {
    await app.edit({ metadata: { annotations: { [POD_KEYS]: text } } });
    expect(JSON.parse(stored()).keys).toEqual(keys);
  }
  expect(app.restarts()).toBe(1);

  await app.edit({ metadata: { annotations: { [POD_KEYS]: "{" } } });
  expect(shop.warnings("app")).toContain("FieldConflict");
  await shop.operator().advance("6 seconds");
  expect([JSON.parse(stored()).keys, app.restarts()]).toEqual([keys, 1]);
});

test("a new workload does not inherit the annotation of the one whose manifest was copied", async () => {
  const shop = await startShop();
  const app = await shop.addWorkload("app");
  const { annotations, labels } = app.get().metadata;
  await shop.request("rekey");
  const copy = await shop.addWorkload("copy", { label: null });
  await copy.edit({ metadata: { annotations, labels } });
  expect(copy.restarts()).toBe(0);
});

test("the annotation keeps format 1, since other ids would restart every workload at an upgrade", async () => {
  const shop = await startShop({ list: [{ name: "shop", password: { value: "a fixed key" } }] });
  const app = await shop.addWorkload("app");
  expect(app.get().metadata.annotations[POD_KEYS]).toMatchInlineSnapshot(
    `"{"v":1,"uid":"uid-0","secret":"shop","serial":1,"keys":{"jZAB0yxq":"NTXVTr"}}"`,
  );
});

test("only labelled workloads are listed, and a label that names no keytab Secret gets a warning", async () => {
  const shop = await startShop();
  await shop.addWorkload("typo", { label: "shpo" });
  expect(shop.warnings("typo")).toEqual([]);
  await shop.operator().advance("301 seconds");
  expect(shop.warnings("typo")).toContain("SecretNotFound");
  for (const kind of ["Deployment", "DaemonSet"]) {
    const selectors = shop.cluster.api(kind).calls.map(({ argument }) => argument.labelSelector);
    expect(new Set(selectors)).toEqual(new Set([`${GROUP}/restart`]));
  }
});

test("a rotation of the realm restarts nothing, also while a key is staged, and its rekey restarts once", async () => {
  const shop = await startShop({ server: { tickets: { maxLifetime: "1m" } } });
  await shop.ask(["shop"], "1h");
  const app = await shop.addWorkload("app");
  await shop.request("rotate");
  await app.rollOut();

  const second = rotated(shop.server().first);
  await shop.server().setGenerations(second);
  await shop.ask(["shop"], "0s");
  await shop.operator().advance("2 minutes");
  await shop.server().setGenerations(withoutOlder(second));
  await shop.operator().advance("1 minute");
  expect([shop.version(), app.restarts(), app.logsIn()]).toEqual([2, 1, true]);

  await shop.server().setGenerations(rotated(withoutOlder(second), true));
  await app.rollOut();
  expect([shop.version(), app.restarts(), app.logsIn()]).toEqual([3, 2, true]);
});
