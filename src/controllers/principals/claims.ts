import { Array as Arr, Duration, Effect, Either, Layer } from "effect";
import { millis } from "../../api/fields.ts";
import { keyOf, type ObjectKey } from "../../kube/object.ts";
import type { Claim, ObjectState } from "../../lifecycle/input.ts";
import { Claims, type ClaimsService } from "../../realm/claims.ts";
import type { IndexedRealm, Realm } from "../../realm/realm.ts";
import { Rollouts } from "../../realm/rollouts.ts";
import { withDefaults } from "../../realm/rotation-settings.ts";
import { type CachedPrincipals, ClusterState } from "./cluster-state.ts";
import { Passwords } from "./passwords.ts";
import { Planner } from "./planner.ts";
import { Requeue } from "./requeue.ts";
import { retains } from "./spec/parse.ts";
import { resetTokenOf, tokensOf } from "./spec/requests.ts";

const usesRealm = ({ parsed }: CachedPrincipals, { key }: Realm): boolean => parsed?.server === key;

const ageOf = ({ metadata }: CachedPrincipals): string => `${metadata.creationTimestamp} ${metadata.name}`;

const makeClaims = Effect.gen(function* () {
  const [cluster, planner, passwords, requeue, rollouts] = yield* Effect.all([
    ClusterState,
    Planner,
    Passwords,
    Requeue,
    Rollouts,
  ]);
  const { objects, secrets, records, finalizing } = cluster;
  const secretsWith = ({ keys }: Realm, name: string) => secrets.byIndex("principal", `${keys.id}/${name}`);

  const stateOf = (object: CachedPrincipals): Claim["state"] => {
    if (object.metadata.deletionTimestamp) return finalizing.has(object) ? "terminating" : "paused";
    return object.parsed?.spec.suspend === false ? "active" : "paused";
  };

  /** What all claims of one object have in common. */
  const claimBase = (object: CachedPrincipals, { rotationDefaults }: Realm) => {
    const { every, propagationDelay, ...rotation } = withDefaults(
      object.parsed?.rotation ?? {},
      rotationDefaults,
    );
    return {
      ...rotation,
      object: object.metadata.name,
      state: stateOf(object),
      retain: finalizing.get(object)?.retain ?? retains(object),
      every: every === undefined ? undefined : millis(every),
      propagationDelay: millis(propagationDelay),
    };
  };

  const claimsInSpec = (
    indexed: IndexedRealm,
    object: CachedPrincipals,
    name: string,
  ): ReadonlyArray<Claim> => {
    const { metadata, parsed } = object;
    if (!parsed || !usesRealm(object, indexed.realm)) return [];
    const base = claimBase(object, indexed.realm);
    return (planner.plan(indexed, metadata, parsed).entries.get(name) ?? []).map((entry): Claim => {
      const any = { _tag: "Any", publishesPassword: entry.passwordKey !== undefined } as const;
      const claim = { ...base, secret: entry.secret, disabled: entry.disabled, pac: entry.pac, keySpec: any };
      if (base.state !== "active") return claim;
      return {
        ...claim,
        ...tokensOf(object, () => cluster.secretsOf(keyOf(metadata))),
        keySpec: Either.getOrElse(passwords.keySpecOf(metadata.namespace!, entry), () => any),
        service: entry.service,
        settings: entry.settings,
        reset: resetTokenOf(object, name),
      };
    });
  };

  // A Secret counts as a claim while its object is suspended or has moved to another server. Once the object
  // has removed the entry it does not, so a Secret that cannot be written does not prevent the revocation.
  const claimsOn: ClaimsService["claimsOn"] = (indexed, namespace, name) => {
    const claims = cluster
      .candidatesFor(namespace, name)
      .map((key) => objects.get(key)!)
      .sort((a, b) => (ageOf(a) < ageOf(b) ? -1 : 1))
      .flatMap((object) => claimsInSpec(indexed, object, name));
    const claimants = new Set(claims.map((claim) => claim.object));

    for (const secret of secretsWith(indexed.realm, name)) {
      const verified =
        secret.metadata.namespace === namespace && records.read(secret).verify(indexed.realm.keys);
      const object = verified && objects.get(`${namespace}/${verified.record.owner}`);
      if (!object || claimants.has(object.metadata.name)) continue;
      const base = claimBase(object, indexed.realm);
      const isRemoved = base.state === "active" && usesRealm(object, indexed.realm);
      claims.push({
        ...base,
        state: isRemoved || base.state === "terminating" ? "terminating" : "paused",
        retain: base.retain && !isRemoved,
        secret: secret.metadata.name,
        keySpec: { _tag: "Any", publishesPassword: verified.principalNamed(name)?.passwords !== undefined },
      });
    }
    return claims;
  };

  // Without the realm Secret no record can be verified, so a Secret may have a principal unnoticed. An object
  // then counts as paused when it has moved to another server, and never as gone.
  const objectState = ({ realm, owners }: IndexedRealm, namespace: string, name: string): ObjectState => {
    const key = `${namespace}/${name}`;
    const object = objects.get(key);
    if (object) {
      const state = stateOf(object);
      return state === "active" && realm.keys.masterOnly && !usesRealm(object, realm) ? "paused" : state;
    }
    if (!cluster.isVisible(namespace)) return "paused";
    // Only a complete list after the grace period proves that it is gone, since a watch can miss its return.
    const deadline = (owners.missingSince(key) ?? Infinity) + Duration.toMillis(cluster.options.orphanGrace);
    if ((objects.listedAt(namespace) ?? 0) >= deadline) return realm.keys.masterOnly ? "missing" : "gone";
    objects.wantListAfter(deadline, namespace);
    return "missing";
  };

  const copiesOf: ClaimsService["copiesOf"] = (realm, name) =>
    secretsWith(realm, name).flatMap((secret) => {
      const copy = records.read(secret).copyOf(realm.keys, name);
      if (copy?.stagedSince === undefined) return copy ?? [];
      return { ...copy, rollout: rollouts.awaited(realm.keys, name, copy) };
    });

  return Claims.of({
    // If the caches cannot be filled, the Principals controller ends the operator with that error.
    ready: Effect.catchAll(cluster.filled, () => Effect.never),
    claimsOn,
    objectState,
    object: objects.get,
    namespace: cluster.namespace,
    isVisible: cluster.isVisible,
    indexRecords: cluster.indexRecords,
    copiesOf,
    publishedSecret: (key) => {
      const secret = secrets.get(key);
      return secret && records.ownerKeysOf(secret).length > 0 ? records.read(secret) : undefined;
    },
    publishedNames: ({ keys }) =>
      new Set(secrets.byIndex("realm", keys.id).flatMap((secret) => records.read(secret).namesIn(keys))),
    secretsByGeneration: ({ keys }) => {
      const byTag = new Map(keys.older.map(({ tag }) => [tag, Arr.empty<ObjectKey>()]));
      for (const secret of secrets.byIndex("realm", keys.id))
        for (const tag of records.read(secret).tags(keys)) byTag.get(tag)?.push(keyOf(secret.metadata));
      return byTag;
    },
    objectsUsing: (realm, namespace, name) => [
      ...(namespace === undefined ? [] : cluster.candidatesFor(namespace, name)),
      ...secretsWith(realm, name).flatMap(records.ownerKeysOf),
    ],
    requeue: requeue.now.add,
    requeueAll: (server, indexed) => {
      requeue.later.add(objects.keysByIndex("server", server));
      if (!indexed) return;
      requeue.later.add(secrets.byIndex("realm", indexed.realm.keys.id).flatMap(records.ownerKeysOf));
      requeue.later.add(indexed.owners.objects());
    },
  });
});

/** Answers a realm's questions about Principals objects and their Secrets, from the controller's caches. */
export const claimsLayer = Layer.effect(Claims, makeClaims);
