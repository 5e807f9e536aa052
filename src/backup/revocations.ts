import { Effect, Either } from "effect";
import { KadminError } from "../backends/managed/kadmin/error.ts";
import { Kadmin, type Target } from "../backends/managed/kadmin/kadmin.ts";
import { freshestOf, type ReplicaVolume } from "../backends/managed/replicas/seed-source.ts";
import { dumpReplica } from "../backends/managed/replicas/volumes.ts";
import { SYSTEM_ATTRIBUTE } from "../backends/managed/system-principals.ts";
import { readDump } from "../kerberos/dump.ts";
import type { Principal } from "../kerberos/principal.ts";
import type { RealmKeys } from "../kerberos/realm-keys.ts";
import type { KubeError } from "../kube/errors.ts";
import { asRestored, withLaterRevocation } from "../lifecycle/restored.ts";

type Principals = ReadonlyMap<string, Principal>;

/** Undefined when the primary does not hold this realm, or its database cannot be read. */
const dumpOfPrimary = (primary: Target, keys: RealmKeys) =>
  Effect.gen(function* () {
    const pod = yield* (yield* Kadmin).openReadOnly(primary);
    const volume = yield* pod.volume;
    const isOurs = volume._tag === "Seeded" && volume.realmId === keys.id;
    return isOurs && !(yield* pod.checkDatabase) ? yield* pod.dump : undefined;
  }).pipe(Effect.scoped);

/** The database that a restore replaces: the primary's, or else the freshest replica's. Undefined if none is of this realm. */
export const readCurrentDatabase = (
  primary: Target,
  replicas: ReadonlyArray<ReplicaVolume>,
  keys: RealmKeys,
): Effect.Effect<Principals | undefined, KadminError | KubeError, Kadmin> =>
  Effect.gen(function* () {
    const replica = freshestOf(replicas, keys.id)?.member;
    const dump = (yield* dumpOfPrimary(primary, keys)) ?? (replica && (yield* dumpReplica(replica)));
    return (
      dump &&
      (yield* Either.mapLeft(
        readDump(keys, dump),
        (cause) => new KadminError({ message: `The present database ${cause}` }),
      ))
    );
  });

export interface RestorePlan {
  /** What to write over the backup's entries. */
  readonly principals: ReadonlyArray<Principal>;
  /** Enabled in the backup, but the operator has disabled them since. */
  readonly stayDisabled: ReadonlyArray<string>;
  /** Enabled in the backup, but deleted, purged or disabled by hand since. */
  readonly enabledAgain: ReadonlyArray<string>;
}

/** Keeps the revocations that the replaced database knows of, and finds the logins that come back. */
export const keepRevocations = (
  backup: Principals,
  replaced: Principals | undefined,
  now: number,
): RestorePlan => {
  const steps = [...backup.values()].map((stored) => {
    const later = replaced?.get(stored.name);
    const restored = asRestored((later && withLaterRevocation(stored, later, now)) ?? stored);
    return { stored, restored, later };
  });
  const users = steps.filter(({ stored }) => stored.enabled && !stored.attributes[SYSTEM_ATTRIBUTE]);
  const namesOf = (some: typeof steps): ReadonlyArray<string> =>
    some.map(({ stored }) => stored.name).toSorted();
  return {
    principals: steps.flatMap(({ stored, restored }) => (restored === stored ? [] : [restored])),
    stayDisabled: namesOf(users.filter(({ restored }) => !restored.enabled)),
    enabledAgain: replaced
      ? namesOf(users.filter(({ restored, later }) => restored.enabled && !later?.enabled))
      : [],
  };
};
