import { Either, Redacted } from "effect";
import type { KrbServer } from "../../api/krb-server.ts";
import { GROUP, NO_PRUNING } from "../../api/names.ts";
import { type RealmKeys, realmKeys } from "../../kerberos/realm-keys.ts";
import type { Secret } from "../../kube/kind.ts";
import type { Ref } from "../../kube/object.ts";
import { trackedMetadata } from "./inherited-metadata.ts";
import { labelsOf, namesOf } from "./names.ts";

export const SEED_BYTES = 32;
const FORMAT_ANNOTATION = `${GROUP}/format`;
const FORMAT = "1";

export const realmSecretRef = ({ metadata, spec }: KrbServer): Ref => ({
  namespace: metadata.namespace,
  name: spec.realmSecretRef?.name ?? namesOf(metadata.name).realm,
});

/** It never has an owner: a foreground delete would collect it whatever the deletion policy. */
export const newRealmSecret = (server: KrbServer, seed: Redacted.Redacted<Buffer>): Secret => ({
  metadata: {
    namespace: server.metadata.namespace,
    name: namesOf(server.metadata.name).realm,
    ...trackedMetadata(server, {
      labels: labelsOf(server.metadata.name),
      annotations: { ...NO_PRUNING, [FORMAT_ANNOTATION]: FORMAT },
    }),
  },
  type: "Opaque",
  data: { seed: Redacted.value(seed).toString("base64") },
});

/** The random bytes that all of a realm's keys derive from, or what is wrong with the Secret. */
export const seedOf = (secret: Secret): Either.Either<Redacted.Redacted<Buffer>, string> => {
  const { name, annotations } = secret.metadata;
  if ((annotations?.[FORMAT_ANNOTATION] ?? FORMAT) !== FORMAT) {
    return Either.left(`The realm Secret ${name} has a format that needs a newer operator.`);
  }
  const seed = Buffer.from(secret.data?.seed ?? "", "base64");
  return seed.length >= SEED_BYTES
    ? Either.right(Redacted.make(seed))
    : Either.left(`The realm Secret ${name} needs at least ${SEED_BYTES} random bytes under the key seed.`);
};

export const realmKeysIn = (realm: string, secret: Secret): Either.Either<RealmKeys, string> =>
  Either.map(seedOf(secret), (seed) => realmKeys(realm, seed));
