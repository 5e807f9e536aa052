import { Array as Arr, Clock, Effect, Either } from "effect";
import { KrbServers } from "../../../api/krb-server.ts";
import { kadminError } from "../../../backends/managed/kadmin/error.ts";
import { Kadmin } from "../../../backends/managed/kadmin/kadmin.ts";
import { type Kdc, targetOf } from "../../../backends/managed/pods.ts";
import { generationOf, lockedOut, switchedPrincipals } from "../../../backends/managed/system-switch.ts";
import { readDump } from "../../../kerberos/dump.ts";
import { generationOfDatabase, masterKeysIn, ownMasterKeys, stashed } from "../../../kerberos/master-keys.ts";
import type { Principal } from "../../../kerberos/principal.ts";
import type { RealmKeys } from "../../../kerberos/realm-keys.ts";
import { keyOf } from "../../../kube/object.ts";
import { Wait } from "../../../runtime/errors.ts";
import { warnAndLog } from "../../../runtime/events.ts";
import { Caches, kdcsOf } from "../caches.ts";
import { secretOutdated } from "../identity.ts";
import { kdcsWithoutKeys } from "../mounted-keys.ts";
import type { ServerRealm } from "./realm.ts";
import { type PrimarySession, PrimarySessions } from "./sessions.ts";
import { desiredSystemPrincipals } from "./system-sync.ts";

const RETRY_MS = 1000;
const BATCH = 500;

/**
 * Why the pod's master key does not open the primary's database, if that is because it is from before a rotation.
 * The realm Secret still has the master key of an `Older` one, but not that of a `Dropped` one. It fails if the
 * database is newer than the realm Secret, and while the pod has yet to get the key that opens it.
 */
export const masterKeyStateOf = Effect.fnUntraced(function* (
  realm: ServerRealm,
  session: PrimarySession,
  primary: Kdc,
) {
  const { keys, server } = realm;
  const { fault } = session.kadmin;
  const entry = fault && (yield* session.kadmin.masterEntry);
  const generation = entry
    ? generationOfDatabase(keys, entry)
    : generationOf(keys, session.backend.principals);
  if (generation > keys.generation) return yield* secretOutdated(realm, generation);
  if (!entry) return undefined;
  if (!masterKeysIn(entry, [stashed(keys).master])) {
    if (masterKeysIn(entry, ownMasterKeys(keys))) return "Older";
    return generation < keys.generation ? "Dropped" : undefined;
  }
  const lacking = yield* kdcsWithoutKeys(realm, kdcsOf((yield* Caches).owned, server));
  // A session that was opened before the pod had the key cannot tell whether anything else is wrong.
  if (!lacking.some(({ name }) => name === primary.name) && (yield* session.kadmin.checkDatabase))
    return undefined;
  yield* (yield* PrimarySessions).close(keyOf(server.metadata));
  const message = `Waiting for ${primary.name} to have the master key of its database.`;
  return yield* new Wait({
    reason: "PodNotReady",
    message,
    wakeAt: (yield* Clock.currentTimeMillis) + RETRY_MS,
  });
});

/** Gives a running database the active generation's master key, and the realm's own principals their new keys. */
export const switchDatabase = Effect.fnUntraced(function* (
  keys: RealmKeys,
  { kadmin, backend }: PrimarySession,
  desired: ReadonlyArray<Principal>,
) {
  // The switch stops kadmind, so in a large realm this part of it is done beforehand. It repeats whatever is missing.
  for (const batch of Arr.chunksOf(lockedOut(keys, backend.principals), BATCH).slice(1)) {
    yield* backend.apply(
      batch.flatMap((after) => {
        const before = backend.principals.get(after.name);
        return before ? { _tag: "Update" as const, before, after: { ...before, keys: after.keys } } : [];
      }),
    );
  }
  yield* kadmin.masterKey.switchTo((present) => switchedPrincipals(keys, present, desired));
});

/** Replaces an `Older` database by one with the same principals under the present keys. It ends the session. */
export const convertDatabase = Effect.fnUntraced(function* (
  realm: ServerRealm,
  session: PrimarySession,
  primary: Kdc,
  epoch: number,
) {
  const { keys, server } = realm;
  const base = yield* session.kadmin.dumpUnopened;
  const present = yield* Either.mapLeft(readDump(keys, base), (cause) =>
    kadminError(`The database of ${primary.name} ${cause}`),
  );
  const { desired } = yield* desiredSystemPrincipals(realm, session.principalCache);
  const principals = switchedPrincipals(keys, present, desired);
  yield* (yield* Kadmin).replace(targetOf(primary)!, { keys, base, principals, replicaEpoch: epoch });
  const message = `The database of ${primary.name} was from before a rotation, and is now under the present master key.`;
  yield* warnAndLog(KrbServers, server, "DatabaseOutdated", message);
});
