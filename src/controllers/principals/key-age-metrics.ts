import { Effect, type Scope } from "effect";
import { millis } from "../../api/fields.ts";
import { hasExpired } from "../../kerberos/settings.ts";
import { cachedStateOf, isDisabled } from "../../lifecycle/state.ts";
import type { IndexedRealm } from "../../realm/realm.ts";
import { RealmRegistry } from "../../realm/registry.ts";
import { withDefaults } from "../../realm/rotation-settings.ts";
import { SERVER_LABELS, serverLabels } from "../../telemetry/metrics.ts";
import { oncePerScrape, scrapedGauge } from "../../telemetry/scraped-gauge.ts";
import { type CachedPrincipals, ClusterState } from "./cluster-state.ts";
import { keyAgesOf, type KeyInUse } from "./key-age.ts";
import { Planner } from "./planner.ts";

/** The keys of the object's principals that can log in. */
const keysOf = (
  planner: Planner,
  indexed: IndexedRealm,
  { metadata, parsed, status }: CachedPrincipals,
  now: number,
): ReadonlyArray<KeyInUse> => {
  if (!parsed || metadata.deletionTimestamp) return [];
  const { realm } = indexed;
  const period = withDefaults(parsed.rotation, realm.rotationDefaults).every;
  const every = period === undefined ? undefined : millis(period);
  const nextRotationAt = Date.parse(status?.rotation?.nextTime ?? "") || undefined;
  return [...planner.plan(indexed, metadata, parsed).entries].flatMap(([name, entries]) => {
    const principal = realm.backend.principals.get(name);
    const state = principal && cachedStateOf(principal);
    if (!state || state.namespace !== metadata.namespace) return [];
    if (isDisabled(state) || hasExpired(state.keyState.settings, now)) return [];
    const publishesPassword = entries.some(({ passwordKey }) => passwordKey !== undefined);
    return { name, keyState: state.keyState, publishesPassword, every, nextRotationAt };
  });
};

/** Gauges of each open realm's key ages. They are computed from memory at each scrape. */
export const exposeKeyAges: Effect.Effect<void, never, ClusterState | Planner | RealmRegistry | Scope.Scope> =
  Effect.gen(function* () {
    const [{ objects }, planner, registry, clock] = yield* Effect.all([
      ClusterState,
      Planner,
      RealmRegistry,
      Effect.clock,
    ]);
    const ages = oncePerScrape(() =>
      registry.handles().map((handle) => {
        const now = clock.unsafeCurrentTimeMillis();
        const keys = objects
          .byIndex("server", handle.realm.key)
          .flatMap((object) => keysOf(planner, handle, object, now));
        return { labels: serverLabels(handle.realm.server.metadata), ...keyAgesOf(keys, now) };
      }),
    );

    yield* scrapedGauge(
      "krb_operator_oldest_key_timestamp_seconds",
      "When the oldest key of a server's workloads was made.",
      SERVER_LABELS,
      (gauge) => {
        for (const { labels, oldest } of ages()) if (oldest !== undefined) gauge.set(labels, oldest / 1000);
      },
    );
    yield* scrapedGauge(
      "krb_operator_keys_overdue",
      "Principals whose keys are older than rotation.every, by whether the operator can replace them.",
      [...SERVER_LABELS, "rotatable"],
      (gauge) => {
        for (const { labels, overdue } of ages()) {
          gauge.set({ ...labels, rotatable: "true" }, overdue.rotatable);
          gauge.set({ ...labels, rotatable: "false" }, overdue.fixed);
        }
      },
    );
  });
