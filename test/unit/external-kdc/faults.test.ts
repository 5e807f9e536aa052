import { Effect } from "effect";
import { expect, test } from "vitest";
import { principals } from "../../e2e/support/manifests.ts";
import { startServer } from "./operator.ts";

test("after a failover, a new account that has not been replicated is not made twice", async () => {
  const op = await startServer("activeDirectory");
  await op.ask("app");
  const set = op.site.open.add.bind(op.site.open);
  op.site.open.add = (client: any) => ((client.address = "ldaps://third"), set(client));
  op.site.accounts.delete("app");
  op.site.drop();
  await op.advance("2 minutes");
  expect(op.status().address).toBe("ldaps://third");
  expect(op.site.accounts.has("app")).toBe(false);
});

test("a creation whose answer was lost waits a minute before it is made on the next domain controller", async () => {
  const op = await startServer("activeDirectory");
  const [set, store] = [op.site.open.add.bind(op.site.open), op.site.accounts.set.bind(op.site.accounts)];
  let creates = 0;
  op.site.accounts.set = (k, v) => (creates++, store(k, v));
  op.site.open.add = (client: any) => (
    (client.address = "ldaps://third"),
    op.site.accounts.clear(),
    set(client)
  );
  op.site.losesAnswer = true;
  await op.ask("app");
  await op.advance("5 seconds");
  expect([creates, op.reason("app", "Principals")]).toEqual([1, "NotReplicated"]);
  await op.advance("2 minutes");
  expect([creates, op.reason("app", "Principals")]).toEqual([2, "Published"]);
});

test("a tenant's unreadable name does not make the ExternalKdc unready", async () => {
  const op = await startServer("mit", { spec: { requestsPerSecond: 20 } });
  const names = Array.from({ length: 150 }, (_, at) => `outside${at}`);
  for (const name of names) op.site.unreadable.add(name);
  // As the real clients do, a write of a name that may not be read is refused.
  const [client]: any = op.site.open;
  const denied = { _tag: "Refused", reason: "KdcAccessDenied", message: "no right" };
  client.write = (writes) =>
    Effect.succeed(new Map(writes.map(({ name }) => [name, { result: denied, reading: denied }])));
  await op.advance("28 seconds");
  await op.apply(principals("app", { kind: "ExternalKdc", name: "corp" }, names));
  await op.advance("40 seconds");
  await op.remove("Principals", "app");
  await op.advance("12 minutes");
  const next = await op.restart();
  await next.advance("2 minutes");
  expect([op.get("Principals", "app"), op.site.accounts.size]).toEqual([undefined, 0]);
  expect([next.reason(), next.status().error]).toEqual(["Ready", ""]);
});

test("the finalizer waits for an unreadable principal", async () => {
  let op = await startServer("mit");
  await op.ask("app");
  op = await op.restart(() => void op.site.unreadable.add("app"));
  await op.remove("Principals", "app");
  expect(op.reason("app", "Principals")).toBe("KdcAccessDenied");
  op.site.unreadable.clear();
  await op.advance("3 minutes");
  expect([op.get("Principals", "app"), op.site.accounts.get("app")!.enabled]).toEqual([undefined, false]);
});

test("a re-enabling whose answer was lost is not undone", async () => {
  const op = await startServer("activeDirectory");
  await op.ask("app");
  await op.remove("Principals", "app");
  op.site.losesAnswer = true;
  await op.ask("app");
  await op.advance("5 seconds");
  expect(op.site.accounts.get("app")!.enabled).toBe(true);
  const seen: boolean[] = [];
  const store = op.site.accounts.set.bind(op.site.accounts);
  op.site.accounts.set = (k, v) => (seen.push(v.enabled), store(k, v));
  await op.advance("2 minutes");
  expect(seen).toEqual([]);
});
