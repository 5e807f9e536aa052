import { randomBytes } from "node:crypto";
import { Clock, Effect, Either, Redacted } from "effect";
import type { KrbServer } from "../../../api/krb-server.ts";
import type { RealmRotationStatus } from "../../../api/realm-rotation.ts";
import { ownSecretFor, type RealmSecrets } from "../../../backends/managed/realm-secret.ts";
import { SEED_BYTES } from "../../../kerberos/generations-format.ts";
import type { Generations } from "../../../kerberos/generations.ts";
import { keyOf } from "../../../kube/object.ts";
import { cachedStateOf } from "../../../lifecycle/state.ts";
import { Claims } from "../../../realm/claims.ts";
import { RealmRegistry } from "../../../realm/registry.ts";
import { Caches } from "../caches.ts";
import { PrimarySessions } from "../database/sessions.ts";
import type { StoredRealm } from "../identity.ts";
import { Requeues } from "../requeues.ts";
import { type Progress, STEP_WORK } from "./advance.ts";
import { type Decision, decideAtRest, rotationStatus } from "./decide.ts";
import { dependentsOf } from "./dependents.ts";
import { exposedIn } from "./exposed.ts";

const RETRY_MS = 5000;

/** The write fails if the Secret has changed since it was read, so no step is based on an outdated state. */
const store = (server: KrbServer, present: RealmSecrets, generations: Generations) =>
  Effect.flatMap(Caches, ({ owned: { secrets } }) => {
    const secret = ownSecretFor(server, present, generations);
    return secret.metadata.resourceVersion ? secrets.replace(secret) : secrets.create(secret);
  });

const fromProgress = (progress: Progress, now: number): Decision =>
  "next" in progress ? progress : { message: progress.waitsFor, wakeAt: now + progress.retryMs };

/**
 * Takes the next step of a rotation or a rekey of the realm's own keys, or begins one. It never fails, since the realm
 * is served whatever happens here: the status says what is in the way.
 */
export const reconcileRotation = Effect.fnUntraced(function* (
  realm: StoredRealm,
  previous: RealmRotationStatus | undefined,
) {
  const { server, generations, secrets } = realm;
  const key = keyOf(server.metadata);
  const [session, handle] = [(yield* PrimarySessions).get(key), (yield* RealmRegistry).handleOf(key)];
  if (!session || !handle) return previous;
  const now = yield* Clock.currentTimeMillis;
  const dependents = generations.step ? [] : dependentsOf(yield* Claims, handle);

  const decision = yield* Effect.gen(function* () {
    const newSeed = () => Redacted.make(randomBytes(SEED_BYTES));
    const decided = generations.step
      ? fromProgress(yield* STEP_WORK[generations.step]({ ...realm, session }), now)
      : decideAtRest({ ...realm, dependents, now, newSeed });
    if (decided.next) yield* store(server, secrets, decided.next);
    return decided.next ? { ...decided, wakeAt: now } : decided;
  }).pipe(
    Effect.either,
    Effect.map(Either.getOrElse(({ message }): Decision => ({ message, wakeAt: now + RETRY_MS }))),
  );
  (yield* Requeues).at(key, "rotation", decision.wakeAt);

  const { principals } = handle.realm.backend;
  return {
    ...rotationStatus({ ...realm, dependents, now }, decision, previous),
    exposed: exposedIn(principals.values(), cachedStateOf, generations.rekey),
  };
});
