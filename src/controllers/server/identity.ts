import { Clock, Effect } from "effect";
import type { KrbServer } from "../../api/krb-server.ts";
import { Kadmin } from "../../backends/managed/kadmin/kadmin.ts";
import { namesOf, REALM_ID_ANNOTATION } from "../../backends/managed/names.ts";
import { type Kdc, targetOf } from "../../backends/managed/pods.ts";
import type { RealmKeys } from "../../kerberos/realm-keys.ts";
import { Stall, Wait } from "../../runtime/errors.ts";
import { ensureRealmKeys, realmSecretRef } from "../../servers/realm-secret.ts";
import { KRB_SERVER } from "../../servers/server.ts";
import { Caches, getOwned, kdcsOf, type OwnedCaches, possibleKdcsOf } from "./caches.ts";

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

/** Returns the keys that derive from the realm Secret. A new server gets that Secret created. */
export const ensureRealmSecret = Effect.fnUntraced(function* (server: KrbServer) {
  const { owned } = yield* Caches;
  const leftover = findLeftover(owned, server);
  return yield* ensureRealmKeys(KRB_SERVER, owned.secrets, server, {
    realmId: deployedRealmId(owned, server),
    ifMissing:
      leftover &&
      `The realm Secret ${realmSecretRef(server).name} is gone, but ${leftover} was made from it. Restore the Secret. To start a new realm instead, delete this KrbServer and its volume claims.`,
  });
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
