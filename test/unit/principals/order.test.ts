import { Effect } from "effect";
import { expect, test } from "vitest";
import { GROUP, principals } from "../../e2e/support/manifests.ts";
import { startOperator, startRealm } from "../support/operator.ts";

const numbered = (count: number) => Array.from({ length: count }, (_, n) => `app${n}`);

test.for([
  ["rotate", true],
  ["rekey", false],
] as const)("whether an edit overtakes 200 requests to %s: %s", async ([request, overtakes]) => {
  const { apply, settle, cluster, kdc } = await startRealm();
  await apply("auth", ...[...numbered(200), "edited"].map((name) => principals(name, "krb", [name])));
  kdc.batches.length = 0;
  for (const name of numbered(200))
    cluster
      .api("Principals")
      .put(name, { metadata: { annotations: { [`${GROUP}/${request}`]: "1" } } }, "auth");
  cluster.apply("auth", principals("edited", "krb", ["added"]));
  await settle();
  const written = kdc.batches.flat();
  expect(written).toEqual(expect.arrayContaining([...numbered(200), "added"]));
  expect(written.indexOf("added") < 100).toBe(overtakes);
});

test("the first Secrets of a large object are written while the KDC works on the others", async () => {
  const { apply, settle, reason, cluster, kdc } = await startRealm();
  const answered = Effect.unsafeMakeLatch();
  kdc.beforeApply = () => (kdc.batches.length > 0 ? answered.await : Effect.void);
  const list = numbered(120).map((name) => ({ name, secret: { name } }));
  await apply("auth", principals("large", "krb", list));
  expect(cluster.api("Secret").objects.size).toBe(50);
  answered.unsafeOpen();
  await settle();
  expect([reason("auth/large"), cluster.api("Secret").objects.size]).toEqual(["Published", 120]);
});

test("after a restart, no realm is opened or refilled until every Secret is known", async () => {
  const first = await startRealm();
  await first.apply("auth", principals("app", "krb", ["svc"]));
  const [{ cluster, server }, now] = [first, first.now()];
  await first.stop();

  const listed = Effect.unsafeMakeLatch();
  cluster.api("Secret").before = (verb) => (verb === "list" ? listed.await : Effect.void);
  const { registry, run, settle } = await startOperator(cluster, now);
  const refill = run(registry.refill(server.realm(), new Map()));
  const opened = run(registry.setState(server.key, { _tag: "Available", realm: server.realm() }));
  await settle();
  expect(registry.handles()).toEqual([]);
  listed.unsafeOpen();
  await opened;
  expect((await refill).map(({ name }) => name)).toEqual(["svc"]);
});
