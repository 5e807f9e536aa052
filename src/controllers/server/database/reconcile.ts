import { Effect } from "effect";
import type { KadminError } from "../../../backends/managed/kadmin/error.ts";
import type { Kadmin } from "../../../backends/managed/kadmin/kadmin.ts";
import type { Hosts } from "../../../backends/managed/names.ts";
import { isReady, realmIdOf, targetOf } from "../../../backends/managed/pods.ts";
import type { KubeError } from "../../../kube/errors.ts";
import type { Kube } from "../../../kube/kube.ts";
import { keyOf } from "../../../kube/object.ts";
import type { Realm } from "../../../realm/realm.ts";
import type { RealmRegistry } from "../../../realm/registry.ts";
import { Stall, type Wait } from "../../../runtime/errors.ts";
import type { Events } from "../../../runtime/events.ts";
import { Caches, getOwned, kdcsOf } from "../caches.ts";
import { realmMismatch } from "../identity.ts";
import { diagnose } from "../rollout/diagnosis.ts";
import { volumeFull } from "../rollout/health.ts";
import { initializeDatabase } from "./initialize.ts";
import { realmOf, type ServerRealm } from "./realm.ts";
import { PrimarySessions } from "./sessions.ts";
import { desiredSystemPrincipals, type Problem, syncSystemPrincipals } from "./system-sync.ts";
import { inspectVolume, verifyVolume } from "./verify.ts";

export interface Served {
  readonly realm: Realm;
  /** What is wrong with the volumes or the server's own principals. None of it stops the realm from serving. */
  readonly problems: ReadonlyArray<Problem>;
}

/** Opens the primary's database, fills it if it is empty or unfit, and keeps the server's own principals in it. */
export const reconcileDatabase = (
  realm: ServerRealm,
  hosts: Hosts,
): Effect.Effect<
  Served,
  Stall | Wait | KadminError | KubeError,
  Caches | PrimarySessions | Kadmin | Kube | RealmRegistry | Events
> =>
  Effect.gen(function* () {
    const { server, keys } = realm;
    const sessions = yield* PrimarySessions;
    const release = sessions.release(keyOf(server.metadata));
    const { owned } = yield* Caches;
    const [member, ...replicas] = kdcsOf(owned, server);
    // A StatefulSet that is made anew, as when its volumes grow, leaves its pod without an owner for a moment.
    const pod = getOwned(owned.pods, server, member.name);
    const isInUse = pod && pod.metadata.uid === sessions.current(keyOf(server.metadata))?.podUid;
    const primary = isInUse ? { ...member, pod } : member;
    const target = targetOf(primary);
    if (!target || realmIdOf(primary.pod) !== keys.id)
      return yield* Effect.zipRight(release, Effect.flip(diagnose(primary)));

    let held = yield* sessions.hold(server, target, keys);
    if (held.volume._tag === "Seeded" && held.volume.realmId !== keys.id) {
      return yield* realmMismatch(server, primary);
    }
    const inspection =
      held.volume._tag === "Seeded" ? yield* inspectVolume(realm, held, primary, replicas) : undefined;
    if (inspection?.wasSetAside) held = yield* Effect.zipRight(release, sessions.hold(server, target, keys));

    const isFull = yield* held.session.isFull;
    const system = yield* desiredSystemPrincipals(realm, hosts, held);
    if (held.volume._tag === "Empty") {
      if (isFull) return yield* volumeFull(server, primary);
      yield* initializeDatabase(realm, held, replicas, system.wanted);
    } else if (!isReady(primary.pod)) {
      // A broken principal or database may be the cause, and this finds it without waiting for a resync.
      yield* held.backend.refresh;
    }
    yield* verifyVolume(realm, held);
    const refused = yield* syncSystemPrincipals(server, held, system);
    const full = [...(isFull ? [primary] : []), ...(inspection?.fullReplicas ?? [])].map((one) =>
      volumeFull(server, one),
    );
    const problems = [...full, ...system.problems, ...refused];
    if (!isReady(primary.pod))
      return yield* refused.find((one) => one instanceof Stall) ?? (yield* diagnose(primary));

    return { realm: realmOf(realm, held.backend), problems };
  });
