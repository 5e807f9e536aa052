import { Effect, Either } from "effect";
import type { KrbServer } from "../api/krb-server.ts";
import { decodeKeytab } from "../kerberos/keytab.ts";
import { masterOnlyKeys, type RealmKeys } from "../kerberos/realm-keys.ts";
import { keyOf } from "../kube/object.ts";
import type { LiveRealm } from "../principals/realms.ts";
import { Caches, partOf, primaryOf } from "./caches.ts";
import { type Hosts, namesOf } from "./names.ts";
import { isReady, realmIdOf, targetOf } from "./pods.ts";
import { keysOf, realmSecretRef } from "./realm-secret.ts";
import { Sessions } from "./sessions.ts";
import { ADMIN, reserves } from "./system-principals.ts";
import { deniesAdmin } from "./system-sync.ts";

/** The keys of the realm that the pods run: by the open session, the realm Secret or the pods' own master key. */
const keysInUse = (
  server: KrbServer,
  realmId: string,
): Effect.Effect<RealmKeys | undefined, never, Caches | Sessions> =>
  Effect.gen(function* () {
    const { secrets } = (yield* Caches).parts;
    const { realm } = server.spec;
    const open = (yield* Sessions).current(keyOf(server.metadata))?.keys;
    if (open?.id === realmId) return open;

    const secret = Either.getOrUndefined(
      yield* Effect.either(secrets.refresh(keyOf(realmSecretRef(server)))),
    );
    const derived = secret && Either.getOrUndefined(keysOf(realm, secret));
    if (derived?.id === realmId) return derived;

    const stash = partOf(secrets, server, namesOf(server.metadata.name).kdc)?.data?.["stash"] ?? "";
    const master = Either.getOrUndefined(decodeKeytab(Buffer.from(stash, "base64")))?.[0]?.key;
    return master && masterOnlyKeys(realm, realmId, master);
  });

/** For a server that cannot be served: its database, if the primary answers, so that revocation goes on. */
export const openForRevocation = (
  server: KrbServer,
  hosts: Hosts,
): Effect.Effect<LiveRealm | undefined, never, Caches | Sessions> =>
  Effect.gen(function* () {
    const primary = primaryOf((yield* Caches).parts, server);
    const [target, realmId] = [targetOf(primary), realmIdOf(primary.pod)];
    const keys = target && realmId !== undefined ? yield* keysInUse(server, realmId) : undefined;
    if (!target || !keys) return undefined;

    const { volume, session, verified, database, replicated } = yield* (yield* Sessions).hold(
      server,
      target,
      keys,
    );
    // A database that serves nobody yet may still turn out to be older than a replica's.
    const isInUse = verified || isReady(primary.pod);
    if (volume._tag !== "Seeded" || volume.realmId !== keys.id || session.fault || !isInUse) return undefined;

    yield* session.isFull;
    const admin = database.principals.get(ADMIN);
    if (admin?.enabled && deniesAdmin(server)) {
      yield* database.apply([{ _tag: "Update", before: admin, after: { ...admin, enabled: false } }]);
    }
    const isReserved = (name: string): boolean => reserves(hosts, name);
    return { server, keys, krb5Conf: "", reserves: isReserved, revokesOnly: true, database, replicated };
  }).pipe(
    Effect.catchAll(({ message }) => Effect.as(Effect.logWarning(`Cannot revoke: ${message}`), undefined)),
  );
