import { Effect } from "effect";
import type { KadminError } from "../../backends/managed/kadmin/error.ts";
import type { Kadmin } from "../../backends/managed/kadmin/kadmin.ts";
import type { Hosts } from "../../backends/managed/names.ts";
import { isReady, realmIdOf, targetOf } from "../../backends/managed/pods.ts";
import type { KubeError } from "../../kube/errors.ts";
import type { Kube } from "../../kube/kube.ts";
import { keyOf } from "../../kube/object.ts";
import type { Realm } from "../../realm/realm.ts";
import type { RealmRegistry } from "../../realm/registry.ts";
import { Stall, type Wait } from "../../runtime/errors.ts";
import type { Events } from "../../runtime/events.ts";
import { Caches, membersOf, partOf } from "./caches.ts";
import { diagnose } from "./diagnosis.ts";
import { volumeFull } from "./health.ts";
import { realmMismatch } from "./identity.ts";
import { inspectVolume, verifyVolume } from "./primary-volume.ts";
import { realmOf, type ServerRealm } from "./realm.ts";
import { seedPrimary } from "./seed.ts";
import { Sessions } from "./sessions.ts";
import { convergeSystem, type Problem, wantedPrincipals } from "./system-sync.ts";

export interface Served {
  readonly realm: Realm;
  /** What is wrong with the volumes or the server's own principals. None of it stops the realm from serving. */
  readonly problems: ReadonlyArray<Problem>;
}

/** Opens the primary's database, fills it if it is empty or unfit, and keeps the server's own principals in it. */
export const servePrimary = (
  realm: ServerRealm,
  hosts: Hosts,
): Effect.Effect<
  Served,
  Stall | Wait | KadminError | KubeError,
  Caches | Sessions | Kadmin | Kube | RealmRegistry | Events
> =>
  Effect.gen(function* () {
    const { server, keys } = realm;
    const sessions = yield* Sessions;
    const release = sessions.release(keyOf(server.metadata));
    const { parts } = yield* Caches;
    const [member, ...replicas] = membersOf(parts, server);
    // A StatefulSet that is made anew, as when its volumes grow, leaves its pod without an owner for a moment.
    const pod = partOf(parts.pods, server, member.name);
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
    const system = yield* wantedPrincipals(realm, hosts, held);
    if (held.volume._tag === "Empty") {
      if (isFull) return yield* volumeFull(server, primary);
      yield* seedPrimary(realm, held, replicas, system.wanted);
    } else if (!isReady(primary.pod)) {
      // A broken principal or database may be the cause, and this finds it without waiting for a resync.
      yield* held.backend.refresh;
    }
    yield* verifyVolume(realm, held);
    const refused = yield* convergeSystem(server, held, system);
    const full = [...(isFull ? [primary] : []), ...(inspection?.fullReplicas ?? [])].map((one) =>
      volumeFull(server, one),
    );
    const problems = [...full, ...system.problems, ...refused];
    if (!isReady(primary.pod))
      return yield* refused.find((one) => one instanceof Stall) ?? (yield* diagnose(primary));

    return { realm: realmOf(realm, held.backend), problems };
  });
