import { Effect, Either } from "effect";
import type { KrbServer } from "../../../api/krb-server.ts";
import { type Hosts, namesOf } from "../../../backends/managed/names.ts";
import { isReady, realmIdOf, targetOf } from "../../../backends/managed/pods.ts";
import { keysOf, realmSecretRef } from "../../../backends/managed/realm-secret.ts";
import { ADMIN, reserves } from "../../../backends/managed/system-principals.ts";
import { decodeKeytab } from "../../../kerberos/keytab.ts";
import { masterOnlyKeys, type RealmKeys } from "../../../kerberos/realm-keys.ts";
import { keyOf } from "../../../kube/object.ts";
import type { Realm } from "../../../realm/realm.ts";
import { Caches, getOwned, primaryOf } from "../caches.ts";
import { realmOf } from "./realm.ts";
import { PrimarySessions } from "./sessions.ts";
import { deniesAdmin } from "./system-sync.ts";

/** The keys of the realm that the pods run: by the open session, the realm Secret or the pods' own master key. */
const keysInUse = (
  server: KrbServer,
  realmId: string,
): Effect.Effect<RealmKeys | undefined, never, Caches | PrimarySessions> =>
  Effect.gen(function* () {
    const { secrets } = (yield* Caches).owned;
    const { realm } = server.spec;
    const open = (yield* PrimarySessions).current(keyOf(server.metadata))?.keys;
    if (open?.id === realmId) return open;

    const secret = Either.getOrUndefined(
      yield* Effect.either(secrets.refresh(keyOf(realmSecretRef(server)))),
    );
    const derived = secret && Either.getOrUndefined(keysOf(realm, secret));
    if (derived?.id === realmId) return derived;

    const stash = getOwned(secrets, server, namesOf(server.metadata.name).kdc)?.data?.["stash"] ?? "";
    const master = Either.getOrUndefined(decodeKeytab(Buffer.from(stash, "base64")))?.[0]?.key;
    return master && masterOnlyKeys(realm, realmId, master);
  });

/** For a server that cannot be served: its database, if the primary answers, so that revocation goes on. */
export const openForRevocation = (
  server: KrbServer,
  hosts: Hosts,
): Effect.Effect<Realm | undefined, never, Caches | PrimarySessions> =>
  Effect.gen(function* () {
    const primary = primaryOf((yield* Caches).owned, server);
    const [target, realmId] = [targetOf(primary), realmIdOf(primary.pod)];
    const keys = target && realmId !== undefined ? yield* keysInUse(server, realmId) : undefined;
    if (!target || !keys) return undefined;

    const { volume, session, verified, backend } = yield* (yield* PrimarySessions).hold(server, target, keys);
    // A database that serves nobody yet may still turn out to be older than a replica's.
    const isInUse = verified || isReady(primary.pod);
    if (volume._tag !== "Seeded" || volume.realmId !== keys.id || session.fault || !isInUse) return undefined;

    yield* session.isFull;
    const admin = backend.principals.get(ADMIN);
    if (admin?.enabled && deniesAdmin(server)) {
      yield* backend.apply([{ _tag: "Update", before: admin, after: { ...admin, enabled: false } }]);
    }
    const isReserved = (name: string): boolean => reserves(hosts, name);
    return realmOf({ server, keys, krb5Conf: "", reserves: isReserved, revokesOnly: true }, backend);
  }).pipe(
    Effect.catchAll(({ message }) => Effect.as(Effect.logWarning(`Cannot revoke: ${message}`), undefined)),
  );
