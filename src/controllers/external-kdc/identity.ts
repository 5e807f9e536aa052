import { Effect, Either } from "effect";
import type { ExternalKdc, StoredExternalKdc } from "../../api/external-kdc.ts";
import { keyOf } from "../../kube/object.ts";
import { Stall } from "../../runtime/errors.ts";
import { belongsTo } from "../../servers/objects/drift.ts";
import { nameTaken } from "../../servers/objects/owned-objects.ts";
import { ensureRealmSecret, realmKeysIn, realmSecretRef } from "../../servers/realm-secret.ts";
import { EXTERNAL_KDC } from "../../servers/server.ts";
import { Caches, getOwned } from "./caches.ts";
import { namesOf } from "./names.ts";
import { realmIdOfList } from "./objects/list-format.ts";
import { Sessions } from "./sessions.ts";

/** A KrbServer of this name may have its own realm Secret, but always has this ConfigMap. */
const checkNameIsFree = Effect.fnUntraced(function* ({ metadata: { name, namespace } }: ExternalKdc) {
  const { configMaps } = (yield* Caches).owned;
  const key = keyOf({ namespace, name: namesOf(name).clientConfig });
  const found = configMaps.get(key) ?? (yield* configMaps.refresh(key));
  if (found && !belongsTo(EXTERNAL_KDC, name, found)) yield* nameTaken(EXTERNAL_KDC, configMaps.kind, found);
});

/** The keys of the realm Secret. With another than before, every principal in the KDC would be someone else's. */
const sameKeysAsBefore = Effect.fnUntraced(function* (server: ExternalKdc, earlierId: string | undefined) {
  const { secrets, configMaps } = (yield* Caches).owned;
  const listName = namesOf(server.metadata.name).list;
  const list = getOwned(configMaps, server, listName);
  const realmId = earlierId ?? realmIdOfList(list);
  const { name } = realmSecretRef(server);
  const remedy = `To give up its principals instead, delete this ExternalKdc and the ConfigMap ${listName}, and start again.`;
  const ifMissing = `The realm Secret ${name} is gone, and only it shows which principals in the KDC are ours. Restore it. ${remedy}`;
  const earlier = { realmId, ifMissing: realmId !== undefined || list ? ifMissing : undefined };
  const { keys } = yield* ensureRealmSecret(EXTERNAL_KDC, secrets, server, earlier, (secret) =>
    Either.map(realmKeysIn(server.spec.realm, secret), (keys) => ({ keys })),
  );
  if ((realmId ?? keys.id) === keys.id) return keys;
  const message = `The Secret ${name} is not the realm Secret that this server's principals were made with. Restore that one. ${remedy}`;
  return yield* new Stall({ reason: "RealmMismatch", message });
});

const ageOf = ({ metadata }: StoredExternalKdc): string => `${metadata.creationTimestamp} ${keyOf(metadata)}`;

/** Two servers with one realm id would revoke each other's principals. It is theirs who serves it, or did first. */
const checkRealmIsFree = Effect.fnUntraced(function* (stored: StoredExternalKdc, realmId: string) {
  const [{ servers }, sessions] = yield* Effect.all([Caches, Sessions]);
  const hadIt = ({ status }: StoredExternalKdc): boolean => status?.realmId === realmId;
  const holder = servers.values().find((other) => {
    if (other.metadata.uid === stored.metadata.uid) return false;
    if (sessions.get(keyOf(other.metadata))?.keys.id === realmId) return true;
    return hadIt(other) && (!hadIt(stored) || ageOf(other) < ageOf(stored));
  });
  if (!holder) return;
  const message = `The ExternalKdc ${keyOf(holder.metadata)} has the same realm and the same seed, so the two would revoke each other's principals. Give this one a realm Secret of its own, or delete one of them.`;
  yield* new Stall({ reason: "RealmTaken", message });
});

/** Checks the server's name and its realm Secret, and opens its session if it has none. */
export const ensureSession = Effect.fnUntraced(function* (stored: StoredExternalKdc, server: ExternalKdc) {
  const sessions = yield* Sessions;
  const session = sessions.get(keyOf(stored.metadata));
  const earlierId = session?.keys.id ?? stored.status?.realmId;
  if (earlierId === undefined) yield* checkNameIsFree(server);
  const keys = yield* sameKeysAsBefore(server, earlierId);
  if (session) return;
  yield* sessions.exclusively(
    Effect.zipRight(checkRealmIsFree(stored, keys.id), sessions.open(server, keys, stored.status)),
  );
});
