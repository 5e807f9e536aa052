import { Either } from "effect";
import type { KrbServer } from "../../api/krb-server.ts";
import { FORMAT_ANNOTATION } from "../../api/names.ts";
import {
  decodeGenerations,
  encodeSeeds,
  encodeState,
  generationOfKey,
  type RealmData,
  STATE_KEY,
} from "../../kerberos/generations-format.ts";
import type { Generations } from "../../kerberos/generations.ts";
import type { Secret } from "../../kube/kind.ts";
import type { Ref } from "../../kube/object.ts";
import { formatOf, needsNewerOperator, realmSecretFor } from "../../servers/realm-secret.ts";
import { KRB_SERVER } from "../../servers/server.ts";
import { namesOf } from "./names.ts";

/** A Secret with a state has the second, so that an operator that knows only `seed` leaves the realm alone. */
const FORMATS = ["1", "2"];

/** Where a KrbServer's generations are stored. */
export interface RealmSecrets {
  readonly realm: Secret;
  /** Only with `realmSecretRef`, since the operator does not write that Secret. It has no seed. */
  readonly state?: Secret;
}

export const stateSecretRef = ({ metadata }: KrbServer): Ref => ({
  namespace: metadata.namespace,
  name: namesOf(metadata.name).realmState,
});

/** `inUse` is the generation that the realm runs on, which counts only where no state is stored. */
export const generationsIn = (
  realm: string,
  secrets: RealmSecrets,
  inUse?: number,
): Either.Either<Generations, string> => {
  const newer = [secrets.realm, secrets.state].find((one) => one && !FORMATS.includes(formatOf(one)));
  if (newer) return Either.left(needsNewerOperator(newer));
  const remedy = secrets.state
    ? ` Put it back. To start a new realm instead, also delete the Secret ${secrets.state.metadata.name}.`
    : "";
  return Either.mapLeft(
    decodeGenerations(realm, { ...secrets.realm.data, ...secrets.state?.data }, inUse),
    (problem) => `The realm Secret ${secrets.realm.metadata.name} ${problem}.${remedy}`,
  );
};

/** The Secret with this data in place of its seeds and its state. Its other keys stay. */
export const withRealmData = (secret: Secret, data: RealmData): Secret => {
  const others = Object.entries(secret.data ?? {}).filter(
    ([key]) => key !== STATE_KEY && !generationOfKey(key),
  );
  const { annotations } = secret.metadata;
  const format: RealmData = STATE_KEY in data ? { [FORMAT_ANNOTATION]: "2" } : {};
  return {
    ...secret,
    metadata: { ...secret.metadata, annotations: { ...annotations, ...format } },
    data: { ...Object.fromEntries(others), ...data },
  };
};

/** The Secret that the operator writes, as it is with these generations: the realm Secret, or else the state's. */
export const ownSecretFor = (
  server: KrbServer,
  present: Partial<RealmSecrets>,
  generations: Generations,
): Secret => {
  const state = encodeState(server.spec.realm, generations);
  if (!server.spec.realmSecretRef) {
    const secret = present.realm ?? realmSecretFor(KRB_SERVER, server, {});
    return withRealmData(secret, { ...encodeSeeds(generations), ...state });
  }
  return withRealmData(
    present.state ?? realmSecretFor(KRB_SERVER, server, {}, stateSecretRef(server).name),
    state,
  );
};
