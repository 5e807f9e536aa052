import { expect, test } from "vitest";
import { condition } from "../../e2e/support/invariants.ts";
import { GROUP, principals, secret } from "../../e2e/support/manifests.ts";
import { startWorkbench } from "../support/workbench.ts";

test("a password from a Secret is waited for, works without its line end, and is followed", async () => {
  const { ns, client } = await startWorkbench();
  const password = { valueFrom: { secretKeyRef: { name: "typed", key: "password" } } };
  await ns.ask("app", [{ name: "referenced", password }, "neighbour"]);
  expect(condition({ status: ns.expectReason("app", "PasswordNotFound") }, "Reconciling")).toBeDefined();
  client.login(ns.get("Secret", "app"), "neighbour");

  for (const [stored, typed] of [
    ["first\n", "first"],
    ["second\r\n", "second"],
  ]) {
    await ns.apply(secret("typed", { password: stored }));
    client.loginByPassword(ns.get("Secret", "app"), "referenced", typed);
    client.login(ns.get("Secret", "app"), "referenced");
  }

  const before = ns.get("Secret", "app");
  await ns.apply(secret("typed", { password: "two\nlines" }));
  const { error } = ns.expectReason("app", "InvalidSpec");
  expect(error).toMatch(/Entry referenced: .*control character/);
  expect(error).not.toContain("two");
  expect(ns.get("Secret", "app").data).toEqual(before.data);
  client.loginByPassword(before, "referenced", "second");
});

test("one Secret with the application's own labels is enough to log in, and follows its template", async () => {
  const { ns, client } = await startWorkbench();
  const secretTemplate = { labels: { team: "a" }, annotations: { note: "x" } };
  const stored = await ns.publish("app", ["svc"], { secretTemplate });
  expect(stored.type).toBe("Opaque");
  expect(stored.metadata.labels).toMatchObject({
    team: "a",
    app: "krb",
    "app.kubernetes.io/managed-by": "krb-operator",
  });
  expect(stored.metadata.annotations.note).toBe("x");
  client.login(stored, "svc");

  await ns.patch("Secret", "app", { metadata: { labels: { theirs: "b" } } });
  const edited = await ns.publish("app", ["svc"], { secretTemplate: { krb5ConfKey: "" } });
  expect(edited.data).toEqual({ "krb5.keytab": stored.data["krb5.keytab"] });
  expect(edited.metadata.labels.theirs).toBe("b");
  expect(edited.metadata.labels.team).toBeUndefined();
  expect(edited.metadata.annotations.note).toBeUndefined();
});

test("ten sharers have one key, which outlasts a deleted Secret and a withdrawn request", async () => {
  const { ns, client } = await startWorkbench();
  const names = Array.from({ length: 10 }, (_, n) => `hdfs-${n}`);
  const [first] = await Promise.all(names.map((name) => ns.publish(name, ["hdfs"])));
  await Promise.all([
    ns.remove("Secret", "hdfs-3"),
    ns.remove("Principals", "hdfs-0"),
    ns.publish("hdfs-1", []),
  ]);
  for (const name of names.slice(2)) expect(ns.get("Secret", name).data).toEqual(first.data);
  expect(ns.find("Secret", "hdfs-1")).toBeUndefined();
  client.login(first, "hdfs");
});

test("an object that names no server says how to", async () => {
  const { ns } = await startWorkbench();
  await ns.apply({ ...principals("nowhere", "krb", ["a"]), metadata: { name: "nowhere" } });
  expect(ns.expectReason("nowhere", "InvalidSpec").error).toContain(`${GROUP}/server`);
  await ns.publish("nowhere", ["a"]);
});
