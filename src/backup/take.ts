import { Clock, Effect, Either } from "effect";
import { RESTORING_ANNOTATION } from "../api/names.ts";
import type { KadminError } from "../backends/managed/kadmin/error.ts";
import { Kadmin } from "../backends/managed/kadmin/kadmin.ts";
import { generationsIn } from "../backends/managed/realm-secret.ts";
import { realmSecretRef } from "../servers/realm-secret.ts";
import { statedGenerationOf } from "../kerberos/master-keys.ts";
import { keysOf } from "../kerberos/realm-keys.ts";
import type { KubeError } from "../kube/errors.ts";
import type { Kube } from "../kube/kube.ts";
import { keyOf, type Ref } from "../kube/object.ts";
import { BackupError } from "./errors.ts";
import { checkBackup, type CheckedBackup } from "./format.ts";
import { findPrimary, findServer } from "./lookup.ts";
import { readRealmSecrets } from "./realm-secret.ts";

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
    const primary = yield* findPrimary(ref);
    const generationsAt = (inUse?: number) =>
      Effect.flatMap(readRealmSecrets(server), ({ realm, state }) =>
        realm
          ? Either.mapLeft(generationsIn(server.spec.realm, { realm, state }, inUse), refuse)
          : refuse(`Its realm Secret ${realmSecretRef(server).name} is missing.`),
      );
    if (!primary) return yield* Effect.zipRight(generationsAt(), refuse("Its primary is not running."));

    const { realm } = server.spec;
    const session = yield* (yield* Kadmin).openReadOnly(primary);
    const volume = yield* session.volume;
    if (volume._tag === "Empty") return yield* refuse("Its primary has no database yet.");
    const createdAt = new Date(yield* Clock.currentTimeMillis);
    const [dump, entry] = yield* Effect.all([session.dump, session.masterEntry]);
    // The Secret is read last. A rotation writes it first, so it then has every key that the dump needs.
    const generations = yield* generationsAt(entry && statedGenerationOf(entry));
    if (volume.realmId !== keysOf(realm, generations).id) {
      return yield* refuse("Its database does not belong to its realm Secret.");
    }
    return yield* checkBackup({ realm, createdAt, generations, dump });
  }).pipe(Effect.scoped);
