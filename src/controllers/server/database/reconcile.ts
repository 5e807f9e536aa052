import { Effect } from "effect";
import type { KrbServer } from "../../../api/krb-server.ts";
import { type Kdc, realmIdOf, targetOf } from "../../../backends/managed/pods.ts";
import { generationOf } from "../../../backends/managed/system-switch.ts";
import { isReady } from "../../../servers/pods/pod.ts";
import { keyOf } from "../../../kube/object.ts";
import { RealmRegistry } from "../../../realm/registry.ts";
import { Stall } from "../../../runtime/errors.ts";
import { diagnose } from "../../../servers/pods/diagnosis.ts";
import { Caches, getOwned, kdcsOf } from "../caches.ts";
import { realmMismatch } from "../identity.ts";
import { closeRealm } from "../realm-state.ts";
import { switchDatabase } from "./older-generation.ts";
import { configureAdmins, syncPeoplePolicy } from "./people.ts";
import { realmOf, type ServerRealm } from "./realm.ts";
import { fillEmptyDatabase, inspectDatabase, reapplyRevocations } from "./recovery.ts";
import { PrimarySessions } from "./sessions.ts";
import { desiredSystemPrincipals, syncSystemPrincipals } from "./system-sync.ts";

/**
 * Opens the primary's database, fills it if it is empty, damaged or outdated, switches it to the active generation,
 * and keeps the system principals in it. The realm that it returns can be used despite the `problems`.
 */
export const reconcileDatabase = Effect.fnUntraced(function* (realm: ServerRealm) {
  const { server, keys } = realm;
  const key = keyOf(server.metadata);
  const sessions = yield* PrimarySessions;
  const { owned } = yield* Caches;
  const [kdc, ...replicas] = kdcsOf(owned, server);
  // While its StatefulSet is recreated the pod has no owner, which must not end a session with it.
  const pod = getOwned(owned.pods, server, kdc.name);
  const primary = pod && pod.metadata.uid === sessions.get(key)?.podUid ? { ...kdc, pod } : kdc;
  const target = targetOf(primary);
  if (!target || realmIdOf(primary.pod) !== keys.id) {
    yield* sessions.close(key);
    return yield* Effect.flip(diagnose(primary));
  }

  const open = sessions.open(server, target, keys);
  // Principals that are Ready stay so while a session is replaced on purpose.
  const reopen = Effect.zipRight(closeRealm(key, { _tag: "Paused" }), open);
  const inUse = sessions.get(key);
  let session = yield* inUse?.registered && inUse.keys.tag !== keys.tag ? reopen : open;
  // At the operator's start, the database is read during the first lists, but not changed or let serve until they end.
  yield* (yield* RealmRegistry).ready;
  const { volume } = session;
  if (volume._tag === "Filled" && volume.realmId !== keys.id) return yield* realmMismatch(server, primary);
  const found =
    volume._tag === "Filled" ? yield* inspectDatabase(realm, session, primary, replicas) : undefined;
  if (found?.wasReplaced) session = yield* Effect.zipRight(sessions.close(key), open);

  const isFull = yield* session.kadmin.updateReserve;
  const system = yield* desiredSystemPrincipals(realm, session.principalCache);
  if (session.volume._tag === "Empty") {
    if (isFull) return yield* volumeFull(server, primary);
    yield* fillEmptyDatabase(realm, session, replicas, system.desired);
  } else if (!isReady(primary.pod)) {
    // A broken principal or database may be why it is not ready, so do not wait for the next inventory.
    yield* session.backend.refresh;
  }
  if (generationOf(keys, session.backend.principals) < keys.generation) {
    if (isFull) return yield* volumeFull(server, primary);
    yield* switchDatabase(keys, session, system.desired);
    // Its kadmin.local knows only the master keys that it started with.
    session = yield* reopen;
  }
  yield* configureAdmins(server, session);
  const policyProblems = yield* syncPeoplePolicy(server, session);
  if (!session.verified) {
    yield* reapplyRevocations(realm, session);
    // A KDC that is starting waits for this before it serves logins.
    yield* session.kadmin.markVerified;
    session.verified = true;
  }

  const refused = yield* syncSystemPrincipals(
    server,
    session.backend,
    system.desired,
    system.keep,
    keys.master.version,
  );
  if (!isReady(primary.pod)) {
    return yield* refused.find((problem) => problem instanceof Stall) ?? (yield* diagnose(primary));
  }
  const full = [...(isFull ? [primary] : []), ...(found?.fullReplicas ?? [])];
  return {
    realm: realmOf(realm, session.backend),
    problems: [
      ...full.map((one) => volumeFull(server, one)),
      ...system.problems,
      ...refused,
      ...policyProblems,
    ],
  };
});

const volumeFull = ({ spec }: KrbServer, { name, role }: Kdc): Stall => {
  const effect = role === "primary" ? "takes nothing but revocations" : "cannot follow the primary";
  const remedy =
    spec.storage.type === "Ephemeral"
      ? "Free some disk space on its node."
      : `Raise spec.storage.size above ${spec.storage.size}, or delete folders that were set aside in /var/lib/krb5kdc.`;
  return new Stall({
    reason: "VolumeFull",
    message: `The volume of ${name} is full, so it ${effect}. ${remedy}`,
  });
};
