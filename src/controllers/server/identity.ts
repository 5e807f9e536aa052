import { Clock, Effect, Either } from "effect";
import type { KrbServer } from "../../api/krb-server.ts";
import { Kadmin } from "../../backends/managed/kadmin/kadmin.ts";
import {
  GENERATION_ANNOTATION,
  type Hosts,
  namesOf,
  REALM_ID_ANNOTATION,
} from "../../backends/managed/names.ts";
import { type Kdc, targetOf } from "../../backends/managed/pods.ts";
import { generationsIn, type RealmSecrets, stateSecretRef } from "../../backends/managed/realm-secret.ts";
import type { Generations } from "../../kerberos/generations.ts";
import { generationOfDatabase, masterKeysIn, stashed } from "../../kerberos/master-keys.ts";
import { keysOf, type RealmKeys } from "../../kerberos/realm-keys.ts";
import type { Secret } from "../../kube/kind.ts";
import { Stall, Wait } from "../../runtime/errors.ts";
import { ensureRealmSecret, realmSecretRef } from "../../servers/realm-secret.ts";
import { KRB_SERVER } from "../../servers/server.ts";
import { Caches, getOwned, kdcsOf, type OwnedCaches, possibleKdcsOf } from "./caches.ts";
import type { ServerRealm } from "./database/realm.ts";

/** After this long, a pod that has not started is taken to be broken. */
const START_MS = 60_000;

/** The name of an object that shows that this server has had a realm Secret before. */
const findLeftover = (owned: OwnedCaches, server: KrbServer): string | undefined => {
  const secret = getOwned(owned.secrets, server, namesOf(server.metadata.name).kdc);
  const found = [...possibleKdcsOf(owned, server).flatMap(({ pvc, set }) => [pvc, set]), secret];
  return found.find((object) => object && !object.metadata.deletionTimestamp)?.metadata.name;
};

const deployedRealmId = (owned: OwnedCaches, server: KrbServer): string | undefined =>
  kdcsOf(owned, server)
    .map(({ set }) => set?.spec?.template.metadata?.annotations?.[REALM_ID_ANNOTATION])
    .find((id) => id !== undefined);

/** The generation of the master key that the pods mount. Undefined until they have one. */
export const deployedGeneration = (owned: OwnedCaches, server: KrbServer): number | undefined => {
  const secret = getOwned(owned.secrets, server, namesOf(server.metadata.name).kdc);
  return secret && Number(secret.metadata.annotations?.[GENERATION_ANNOTATION] ?? 1);
};

/** A realm with what its Secret stores. */
export interface StoredRealm extends ServerRealm {
  readonly generations: Generations;
  readonly secrets: RealmSecrets;
}

export const readRealmSecret = (
  owned: OwnedCaches,
  server: KrbServer,
  realm: Secret,
): Either.Either<Omit<StoredRealm, "hosts">, string> => {
  const state = server.spec.realmSecretRef && getOwned(owned.secrets, server, stateSecretRef(server).name);
  const secrets = { realm, state };
  return Either.map(
    generationsIn(server.spec.realm, secrets, deployedGeneration(owned, server)),
    (generations) => ({
      server,
      secrets,
      generations,
      keys: keysOf(server.spec.realm, generations),
    }),
  );
};

/** Reads the realm Secret. A new server gets that Secret created. */
export const ensureRealm = Effect.fnUntraced(function* (server: KrbServer, hosts: Hosts) {
  const { owned } = yield* Caches;
  const leftover = findLeftover(owned, server);
  const earlier = {
    realmId: deployedRealmId(owned, server),
    ifMissing:
      leftover &&
      `The realm Secret ${realmSecretRef(server).name} is gone, but ${leftover} was made from it. Restore the Secret. To start a new realm instead, delete this KrbServer and its volume claims.`,
  };
  const read = (secret: Secret) => readRealmSecret(owned, server, secret);
  const realm: StoredRealm = {
    ...(yield* ensureRealmSecret(KRB_SERVER, owned.secrets, server, earlier, read)),
    hosts,
  };
  return realm;
});

export const secretOutdated = ({ server, keys }: ServerRealm, generation: number): Stall =>
  new Stall({
    reason: "RealmSecretOutdated",
    message: `The realm has rotated to generation ${generation}, but the Secret ${realmSecretRef(server).name} is a copy from generation ${keys.generation}. Put the later Secret back, or restore a backup with --replace.`,
  });

/**
 * Fails if the realm Secret has gone back to before a rotation, so that the KDCs keep the keys that they run on. After
 * a restore, the primary's database has gone back with it.
 */
export const checkSecretIsCurrent = Effect.fnUntraced(function* (realm: ServerRealm) {
  const { server, keys } = realm;
  const { owned } = yield* Caches;
  const deployed = deployedGeneration(owned, server) ?? 0;
  if (deployed <= stashed(keys).generation || deployedRealmId(owned, server) !== keys.id) return;
  const target = targetOf(kdcsOf(owned, server)[0]);
  const entry =
    target &&
    (yield* Effect.scoped(Effect.flatMap((yield* Kadmin).openReadOnly(target), (pod) => pod.masterEntry)));
  if (
    !entry ||
    generationOfDatabase(keys, entry) > keys.generation ||
    !masterKeysIn(entry, [stashed(keys).master])
  )
    yield* secretOutdated(realm, deployed);
});

export const realmMismatch = (server: KrbServer, { name }: Kdc): Stall =>
  new Stall({
    reason: "RealmMismatch",
    message: `The volume of ${name} belongs to another realm than the Secret ${realmSecretRef(server).name}. Restore that realm's Secret, or delete the pod and its volume claim to start a new realm.`,
  });

/** Fails if the realm Secret was changed while a volume has the earlier realm, so that its KDCs keep running. */
export const checkRealmUnchanged = Effect.fnUntraced(function* (server: KrbServer, keys: RealmKeys) {
  const { owned } = yield* Caches;
  if ((deployedRealmId(owned, server) ?? keys.id) === keys.id) return;
  const kadmin = yield* Kadmin;
  const kdcs = kdcsOf(owned, server);

  const [primary] = kdcs;
  if (primary.set && !targetOf(primary)) {
    const { creationTimestamp, deletionTimestamp } = primary.pod?.metadata ?? {};
    const wakeAt =
      creationTimestamp && !deletionTimestamp ? Date.parse(creationTimestamp) + START_MS : undefined;
    if ((yield* Clock.currentTimeMillis) < (wakeAt ?? Infinity)) {
      const message = `The realm Secret has changed. Waiting for ${primary.name} to run, to see which realm it has.`;
      return yield* new Wait({ reason: "PodNotReady", message, wakeAt });
    }
  }

  // The first volume that is not empty decides, and the primary's comes first.
  for (const kdc of kdcs) {
    const target = targetOf(kdc);
    if (!target) continue;
    const volume = yield* Effect.scoped(Effect.flatMap(kadmin.openReadOnly(target), (pod) => pod.volume));
    if (volume._tag === "Empty") continue;
    return yield* volume.realmId === keys.id ? Effect.void : realmMismatch(server, kdc);
  }
});
