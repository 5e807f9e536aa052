import { isDeepStrictEqual } from "node:util";
import { Effect, Either } from "effect";
import type { KrbServer } from "../api/krb-server.ts";
import {
  generationsIn,
  ownSecretFor,
  type RealmSecrets,
  stateSecretRef,
  withRealmData,
} from "../backends/managed/realm-secret.ts";
import { encodeSeeds, ID_KEY, isUnrotated, type RealmData } from "../kerberos/generations-format.ts";
import type { Generations } from "../kerberos/generations.ts";
import type { KubeError } from "../kube/errors.ts";
import { Secret } from "../kube/kind.ts";
import { Kube } from "../kube/kube.ts";
import { mergePatch } from "../runtime/merge-patch.ts";
import { realmSecretRef } from "../servers/realm-secret.ts";
import type { CheckedBackup } from "./format.ts";
import { mergeGenerations } from "./generations.ts";

type Present = Partial<RealmSecrets>;

export const readRealmSecrets = (server: KrbServer): Effect.Effect<Present, KubeError, Kube> =>
  Effect.gen(function* () {
    const kube = yield* Kube;
    const realm = yield* kube.get(Secret, realmSecretRef(server));
    // A realm with only its first seed has no state, and whoever backs it up may have no right to read one.
    const mayHaveState = server.spec.realmSecretRef && Object.keys(realm?.data ?? {}).join() !== "seed";
    const state = Effect.catchIf(
      kube.get(Secret, stateSecretRef(server)),
      ({ status }) => status === 403 && !mayHaveState,
      () => Effect.succeed(undefined),
    );
    return { realm, state: server.spec.realmSecretRef && (yield* state) };
  });

/** `inUse` is the generation of the database that is replaced. */
export const restoredGenerations = (
  server: KrbServer,
  { realm, state }: Present,
  backup: CheckedBackup,
  inUse: number,
): Generations => {
  const present = realm && Either.getOrUndefined(generationsIn(server.spec.realm, { realm, state }, inUse));
  return mergeGenerations(server.spec.realm, present, backup.generations);
};

/** A Secret that spec.realmSecretRef names gets no labels, so that the operator never deletes it. */
const usersSecretFor = (server: KrbServer, secret: Secret | undefined, generations: Generations): Secret => {
  const seeds = encodeSeeds(generations);
  const hasAll = Object.entries(seeds).every(([key, seed]) => secret?.data?.[key] === seed);
  if (secret && hasAll) return secret;
  const id: RealmData = "seed" in seeds ? {} : { [ID_KEY]: Buffer.from(generations.id!).toString("base64") };
  return withRealmData(secret ?? { metadata: realmSecretRef(server), type: "Opaque" }, { ...seeds, ...id });
};

const realmSecretWith = (server: KrbServer, present: Present, generations: Generations): Secret =>
  server.spec.realmSecretRef
    ? usersSecretFor(server, present.realm, generations)
    : ownSecretFor(server, present, generations);

/** Whether restoring the backup writes the realm Secret. */
export const mustChange = (server: KrbServer, present: RealmSecrets, backup: CheckedBackup): boolean => {
  const generations = restoredGenerations(server, present, backup, backup.keys.generation);
  return !isDeepStrictEqual(realmSecretWith(server, present, generations).data, present.realm.data);
};

const write = (before: Secret | undefined, after: Secret) =>
  Effect.gen(function* () {
    const kube = yield* Kube;
    const patch = before && mergePatch(before, after);
    if (!before) yield* kube.create(Secret, after);
    else if (patch) yield* kube.patch(Secret, after.metadata, patch);
  });

const writeBoth = (server: KrbServer, present: Present, generations: Generations) =>
  Effect.gen(function* () {
    yield* write(present.realm, realmSecretWith(server, present, generations));
    if (server.spec.realmSecretRef && (present.state || !isUnrotated(generations)))
      yield* write(present.state, ownSecretFor(server, present, generations));
  });

export const writeRealmSecrets = (
  server: KrbServer,
  generations: Generations,
): Effect.Effect<void, KubeError, Kube> =>
  Effect.flatMap(readRealmSecrets(server), (present) => writeBoth(server, present, generations));

/** Fails with a conflict if the realm Secret exists. */
export const createRealmSecrets = (
  server: KrbServer,
  generations: Generations,
): Effect.Effect<void, KubeError, Kube> =>
  Effect.flatMap(readRealmSecrets(server), ({ state }) => writeBoth(server, { state }, generations));
