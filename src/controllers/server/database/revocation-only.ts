import { Effect, Either } from "effect";
import type { KrbServer } from "../../../api/krb-server.ts";
import { type Hosts, namesOf } from "../../../backends/managed/names.ts";
import { realmIdOf, targetOf } from "../../../backends/managed/pods.ts";
import { isReady } from "../../../servers/pods/pod.ts";
import { realmSecretRef } from "../../../servers/realm-secret.ts";
import { ADMIN } from "../../../backends/managed/system-principals.ts";
import { decodeKeytab } from "../../../kerberos/keytab.ts";
import { stashed } from "../../../kerberos/master-keys.ts";
import { masterOnlyKeys } from "../../../kerberos/realm-keys.ts";
import { keyOf } from "../../../kube/object.ts";
import { Caches, getOwned, primaryOf } from "../caches.ts";
import { deployedGeneration, readRealmSecret } from "../identity.ts";
import { configureAdmins } from "./people.ts";
import { realmOf } from "./realm.ts";
import { PrimarySessions } from "./sessions.ts";
import { disableIfDenied } from "./system-sync.ts";

/**
 * The keys of the realm that the pods run, which may differ from the realm Secret's. They come from the open
 * session, from that Secret if it matches, or else from the master key that the pods mount.
 */
const keysInUse = Effect.fnUntraced(function* (server: KrbServer, realmId: string) {
  const { owned } = yield* Caches;
  const { secrets } = owned;
  const { realm } = server.spec;
  const open = (yield* PrimarySessions).get(keyOf(server.metadata))?.keys;
  if (open?.id === realmId) return open;

  const secret = Either.getOrUndefined(yield* Effect.either(secrets.refresh(keyOf(realmSecretRef(server)))));
  const derived = secret && Either.getOrUndefined(readRealmSecret(owned, server, secret))?.keys;
  const isCurrent = derived && stashed(derived).generation >= (deployedGeneration(owned, server) ?? 0);
  if (isCurrent && derived.id === realmId) return derived;

  const stash = getOwned(secrets, server, namesOf(server.metadata.name).kdc)?.data?.["stash"] ?? "";
  const master = Either.getOrUndefined(decodeKeytab(Buffer.from(stash, "base64")))?.[0]?.key;
  return master && masterOnlyKeys(realm, realmId, master);
});

/** Opens the database of a server whose pass failed, if the primary answers, so that revocation still works. */
export const openForRevocation = Effect.fnUntraced(
  function* (server: KrbServer, hosts: Hosts) {
    const primary = primaryOf((yield* Caches).owned, server);
    const [target, realmId] = [targetOf(primary), realmIdOf(primary.pod)];
    const keys = target && realmId !== undefined ? yield* keysInUse(server, realmId) : undefined;
    if (!target || !keys) return undefined;

    const session = yield* (yield* PrimarySessions).open(server, target, keys);
    const { volume, kadmin, verified, backend } = session;
    // A database that serves nobody yet may still turn out to be older than a replica's.
    const isInUse = verified || isReady(primary.pod);
    if (volume._tag !== "Filled" || volume.realmId !== keys.id || kadmin.fault || !isInUse) return undefined;

    yield* kadmin.updateReserve;
    yield* configureAdmins(server, session);
    const before = backend.principals.get(ADMIN);
    const after = before && disableIfDenied(server, before);
    if (before && after && after !== before) yield* backend.apply([{ _tag: "Update", before, after }]);
    return realmOf({ server, keys, hosts, revokesOnly: true }, backend);
  },
  Effect.catchAll(({ message }) => Effect.as(Effect.logWarning(`Cannot revoke: ${message}`), undefined)),
);
