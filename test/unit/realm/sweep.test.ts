import { Duration, Effect } from "effect";
import { expect, test } from "vitest";
import { principals } from "../../e2e/support/manifests.ts";
import { apiError } from "../runtime/fake-api.ts";
import { ORPHAN_GRACE, RESYNC, startRealm } from "../support/operator.ts";

const grants = [{ namespaces: ["team"], principals: ["svc"] }];

/** A realm with `svc`, whose object and Secret are then deleted, with or without the finalizer. */
async function abandoned(how: "finalized" | "retained" | "forced", spec: object = {}) {
  const realm = await startRealm({ grants, ...spec });
  const { apply, remove, settle, cluster, server } = realm;
  const manifest = principals("app", server.ref, ["svc"], {
    deletionPolicy: how === "retained" ? "Retain" : "Delete",
  });
  await apply("team", manifest);
  if (how === "forced") cluster.api("Principals").remove("app", "team");
  else await remove("Principals", "team/app");
  if (how !== "finalized") cluster.api("Secret").remove("app", "team");
  await settle();
  return { ...realm, manifest, isEnabled: () => realm.kdc.entries.get("svc")?.enabled };
}

const almost = (duration: Duration.DurationInput) => Duration.subtract(duration, "1 second");

test("a revoked principal is purged after purgeAfter, and no sooner", async () => {
  const { advance, isEnabled } = await abandoned("finalized", { purgeAfter: "5m" });
  await advance(almost("5 minutes"));
  expect(isEnabled()).toBe(false);
  await advance("1 minute");
  expect(isEnabled()).toBeUndefined();
});

test("a principal whose object went without its finalizer is listed as unclaimed, and revoked after the grace period", async () => {
  const { advance, isEnabled, registry, server } = await abandoned("forced");
  await advance(almost(ORPHAN_GRACE));
  expect([isEnabled(), registry.unclaimed(server.key)]).toEqual([true, [{ name: "svc", namespace: "team" }]]);
  await advance("2 minutes");
  expect([isEnabled(), registry.unclaimed(server.key)]).toEqual([false, []]);
});

test("a restart does not prolong the grace period", async () => {
  const { advance, restart, isEnabled, kdc } = await abandoned("forced");
  await advance("8 minutes");
  const next = await restart();
  await next.addServer({ grants }, { kdc });
  await next.advance("4 minutes");
  expect(isEnabled()).toBe(false);
});

test("an object that comes back in time keeps its principal and its key", async () => {
  const { advance, apply, manifest, logsIn, kdc } = await abandoned("forced");
  await advance("8 minutes");
  await apply("team", manifest);
  await advance("20 minutes");
  expect([logsIn("team/app", "svc"), kdc.entries.get("svc")!.keys.map(({ version }) => version)]).toEqual([
    true,
    [1],
  ]);
});

test("nothing is revoked for a missing object while objects cannot be listed", async () => {
  const { advance, isEnabled, cluster } = await abandoned("forced");
  cluster.api("Principals").before = (verb) => (verb === "list" ? apiError(403, "Forbidden") : Effect.void);
  await advance("30 minutes");
  expect(isEnabled()).toBe(true);
});

test("a retained principal stays enabled without an object, but follows deny and its grant", async () => {
  const { advance, isEnabled, server } = await abandoned("retained");
  await advance("30 minutes");
  const seen = [isEnabled()];
  for (const spec of [{ grants, deny: ["svc"] }, { grants }, {}]) {
    await server.setSpec(spec);
    seen.push(isEnabled());
  }
  expect(seen).toEqual([true, false, true, false]);
});

test("a revoked principal that is enabled by hand is disabled again, and hand-made ones are never touched", async () => {
  const { advance, isEnabled, events, kdc } = await abandoned("finalized");
  kdc.setPassword("theirs", "by hand");
  kdc.edit("svc", { enabled: true });
  await advance(RESYNC);
  expect([isEnabled(), kdc.batches.flat().includes("theirs")]).toEqual([false, false]);
  expect(events.at(-1)).toMatchObject({ object: "krb", reason: "HandEditUndone" });
});

test("a revocation that the KDC refuses is logged, and tried again at the next inventory", async () => {
  const { advance, isEnabled, server, logs, kdc } = await abandoned("retained");
  kdc.refused.add("svc");
  await server.setSpec({});
  expect(logs).toContain("The principal svc: the KDC refused to store it.");
  kdc.refused.clear();
  await advance(RESYNC);
  expect(isEnabled()).toBe(false);
});
