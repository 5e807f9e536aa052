import { randomBytes } from "node:crypto";
import { Effect, Either, Redacted } from "effect";
import { FORMAT_ANNOTATION, isOfServer, MANAGED_BY_LABEL, MANAGER, NO_PRUNING } from "../api/names.ts";
import { encodeSeeds, type RealmData, SEED_BYTES, seedIn } from "../kerberos/generations-format.ts";
import { firstGeneration } from "../kerberos/generations.ts";
import { type RealmKeys, realmKeys } from "../kerberos/realm-keys.ts";
import type { Secret } from "../kube/kind.ts";
import { keyOf, type Ref } from "../kube/object.ts";
import type { Cache } from "../runtime/cache.ts";
import { Stall } from "../runtime/errors.ts";
import { belongsTo } from "./objects/drift.ts";
import { trackedMetadata } from "./objects/inherited-metadata.ts";
import { nameTaken } from "./objects/owned-objects.ts";
import { commonNamesOf, labelsFor, type Server, type ServerType } from "./server.ts";

/** An ExternalKdc's Secret has this format, and so has a KrbServer's until its first rotation. */
const FORMAT = "1";

export const realmSecretRef = ({ metadata, spec }: Server): Ref => ({
  namespace: metadata.namespace,
  name: spec.realmSecretRef?.name ?? commonNamesOf(metadata.name).realm,
});

/** It never has an owner: a foreground delete would collect it whatever the deletion policy. */
export const realmSecretFor = (
  type: ServerType,
  server: Server,
  data: RealmData,
  name: string = commonNamesOf(server.metadata.name).realm,
): Secret => ({
  metadata: {
    namespace: server.metadata.namespace,
    name,
    ...trackedMetadata(server, {
      labels: labelsFor(type, server.metadata.name),
      annotations: { ...NO_PRUNING, [FORMAT_ANNOTATION]: FORMAT },
    }),
  },
  type: "Opaque",
  data,
});

export const formatOf = ({ metadata }: Secret): string => metadata.annotations?.[FORMAT_ANNOTATION] ?? FORMAT;

export const needsNewerOperator = ({ metadata }: Secret): string =>
  `The realm Secret ${metadata.name} has a format that needs a newer operator.`;

/** The keys of an ExternalKdc's realm Secret, which has one seed, or what is wrong with it. */
export const realmKeysIn = (realm: string, secret: Secret): Either.Either<RealmKeys, string> =>
  formatOf(secret) === FORMAT
    ? Either.mapBoth(seedIn(secret.data ?? {}, 1), {
        onLeft: (problem) => `The realm Secret ${secret.metadata.name} ${problem}.`,
        onRight: (seed) => realmKeys(realm, seed),
      })
    : Either.left(needsNewerOperator(secret));

/** Anyone who may write a Principals controls such a Secret's content, so a server takes nothing from it. */
export const isKeytabSecret = ({ metadata }: Secret): boolean =>
  metadata.labels?.[MANAGED_BY_LABEL] === MANAGER && !isOfServer(metadata);

/** What shows that a server has had a realm Secret before. */
export interface EarlierRealm {
  readonly realmId: string | undefined;
  /** What to say if that Secret is gone. Without it, a new one is made. */
  readonly ifMissing: string | undefined;
}

/** Returns what `read` makes of the realm Secret. A new server gets that Secret created. */
export const ensureRealmSecret = Effect.fnUntraced(function* <A extends { readonly keys: RealmKeys }>(
  type: ServerType,
  secrets: Cache<Secret>,
  server: Server,
  earlier: EarlierRealm,
  read: (secret: Secret) => Either.Either<A, string>,
) {
  const ref = realmSecretRef(server);
  const create = () => {
    const message = server.spec.realmSecretRef
      ? `Create the Secret ${ref.name}, with ${SEED_BYTES} or more random bytes under the key seed.`
      : earlier.ifMissing;
    return message
      ? new Stall({ reason: "RealmSecretMissing", message })
      : secrets.create(
          realmSecretFor(type, server, encodeSeeds(firstGeneration(Redacted.make(randomBytes(SEED_BYTES))))),
        );
  };
  const secret = secrets.get(keyOf(ref)) ?? (yield* secrets.refresh(keyOf(ref))) ?? (yield* create());
  const found = read(secret);
  const invalid = (message: string) => new Stall({ reason: "RealmSecretInvalid", message });

  if (!server.spec.realmSecretRef) {
    // A Secret that has lost its label is still this server's if it gives the realm that is in use.
    const inUse = Either.isRight(found) && found.right.keys.id === earlier.realmId;
    if (!inUse && !belongsTo(type, server.metadata.name, secret))
      return yield* nameTaken(type, secrets.kind, secret);
    const labels = labelsFor(type, server.metadata.name);
    if (Object.entries(labels).some(([label, value]) => secret.metadata.labels?.[label] !== value)) {
      yield* secrets.patch(secret.metadata, { metadata: { labels } });
    }
  } else if (isKeytabSecret(secret)) {
    return yield* invalid(`The Secret ${ref.name} belongs to a Principals. Name one of your own.`);
  }
  return yield* Either.mapLeft(found, invalid);
});
