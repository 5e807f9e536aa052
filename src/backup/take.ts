import { Clock, Effect, Either } from "effect";
import { RESTORING_ANNOTATION } from "../api/names.ts";
import type { KadminError } from "../backends/managed/kadmin/error.ts";
import { Kadmin } from "../backends/managed/kadmin/kadmin.ts";
import { realmSecretRef, seedOf } from "../servers/realm-secret.ts";
import { realmKeys } from "../kerberos/realm-keys.ts";
import type { KubeError } from "../kube/errors.ts";
import { Secret } from "../kube/kind.ts";
import { Kube } from "../kube/kube.ts";
import { keyOf, type Ref } from "../kube/object.ts";
import { BackupError } from "./errors.ts";
import { checkBackup, type CheckedBackup } from "./format.ts";
import { findPrimary, findServer } from "./lookup.ts";

/** Dumps the primary in a read-only session, so the operator's own session goes on undisturbed. */
export const takeBackup = (
  ref: Ref,
): Effect.Effect<CheckedBackup, BackupError | KadminError | KubeError, Kube | Kadmin> =>
  Effect.gen(function* () {
    const refuse = (why: string) => new BackupError(`Cannot back up ${keyOf(ref)}. ${why}`);
    const server = yield* findServer(ref);
    if (server.metadata.annotations?.[RESTORING_ANNOTATION] !== undefined) {
      return yield* refuse("A restore has begun and is not finished.");
    }
    const secret = yield* (yield* Kube).get(Secret, realmSecretRef(server));
    if (!secret) return yield* refuse(`Its realm Secret ${realmSecretRef(server).name} is missing.`);
    const seed = yield* Either.mapLeft(seedOf(secret), refuse);
    const primary = yield* findPrimary(ref);
    if (!primary) return yield* refuse("Its primary is not running.");

    const { realm } = server.spec;
    const session = yield* (yield* Kadmin).openReadOnly(primary);
    const volume = yield* session.volume;
    if (volume._tag === "Empty") return yield* refuse("Its primary has no database yet.");
    if (volume.realmId !== realmKeys(realm, seed).id) {
      return yield* refuse("Its database does not belong to its realm Secret.");
    }
    const createdAt = new Date(yield* Clock.currentTimeMillis);
    return yield* checkBackup({ realm, createdAt, seed, dump: yield* session.dump });
  }).pipe(Effect.scoped);
