import { Array as Arr, Effect, Either } from "effect";
import type { KrbServer } from "../../api/krb-server.ts";
import type { Kadmin } from "../../backends/managed/kadmin/kadmin.ts";
import type { Hosts } from "../../backends/managed/names.ts";
import { isReady, podsToReplace } from "../../backends/managed/pods.ts";
import { reserves } from "../../backends/managed/system-principals.ts";
import type { RealmKeys } from "../../kerberos/realm-keys.ts";
import type { StatefulSet } from "../../kube/kind.ts";
import type { Kube } from "../../kube/kube.ts";
import type { Realm } from "../../realm/realm.ts";
import type { RealmRegistry } from "../../realm/registry.ts";
import { judge, type PassError } from "../../runtime/errors.ts";
import type { Events } from "../../runtime/events.ts";
import { Caches, eachCache, getOwned, kdcsOf, podsOf } from "./caches.ts";
import { reconcileDatabase } from "./database/reconcile.ts";
import type { PrimarySessions } from "./database/sessions.ts";
import { checkRealmUnchanged, ensureRealmSecret } from "./identity.ts";
import { ensureObjects } from "./objects/ensure.ts";
import type { OwnedObjects } from "./objects/owned-objects.ts";
import { clusterKrb5Conf } from "./render/client-config.ts";
import { KdcTemplate } from "./render/kdc-template.ts";
import { diagnose } from "./rollout/diagnosis.ts";
import { rolloutProblem } from "./rollout/health.ts";

export type Services =
  Caches | KdcTemplate | OwnedObjects | PrimarySessions | Kadmin | RealmRegistry | Events | Kube;

export interface Converged {
  readonly realm: Realm;
  /** What keeps the server from being Ready, though its principals can be served. */
  readonly problem: PassError | undefined;
}

const replacePods = (server: KrbServer, keys: RealmKeys, checked: ReadonlyArray<StatefulSet>) =>
  Effect.gen(function* () {
    const { owned } = yield* Caches;
    for (const { metadata } of podsToReplace(kdcsOf(owned, server), keys.id, checked)) {
      yield* owned.pods.delete(metadata, { uid: metadata.uid });
      yield* Effect.logInfo(`Replacing the outdated pod ${metadata.name}`);
    }
  });

/** One that is to be retried comes first, or it never would be. Then one that needs a person. */
const mostPressing = (problems: ReadonlyArray<PassError>): PassError | undefined =>
  problems.find((problem) => judge(problem).next._tag !== "Done") ??
  problems.find((problem) => judge(problem).readiness?.state === "Stalled") ??
  problems[0];

/** Brings a server to its spec. Fails when its principals cannot be served. */
export const converge = (server: KrbServer, hosts: Hosts): Effect.Effect<Converged, PassError, Services> =>
  Effect.gen(function* () {
    const { owned } = yield* Caches;
    // A cache that may not list would make every object look missing.
    for (const cache of eachCache(owned)) yield* cache.failure(server.metadata.namespace) ?? Effect.void;

    const keys = yield* ensureRealmSecret(server);
    yield* checkRealmUnchanged(server, keys);
    const krb5Conf = clusterKrb5Conf(server, hosts);
    const objects = (yield* KdcTemplate).render(server, keys, hosts);
    const { service, primary, sets, others } = yield* ensureObjects(server, objects, hosts, krb5Conf);
    const replaced = yield* Effect.either(replacePods(server, keys, sets));
    if (!getOwned(owned.services, server, objects.service.metadata.name)) yield* service;

    const failures = Arr.getLefts<Either.Either<unknown, PassError>[]>([
      primary,
      service,
      ...others,
      replaced,
    ]);
    const realm = { server, keys, krb5Conf, reserves: (name: string) => reserves(hosts, name) };
    const served = yield* Effect.mapError(
      reconcileDatabase(realm, hosts),
      (error) => Either.getOrUndefined(Either.flip(primary)) ?? error,
    );
    const kdcs = kdcsOf(owned, server);
    const unready = kdcs.find(({ pod }) => !isReady(pod));
    const rollout = unready ? yield* diagnose(unready) : rolloutProblem(kdcs, podsOf(owned, server).length);
    return {
      realm: served.realm,
      problem: mostPressing([...failures, ...served.problems, ...Arr.fromNullable(rollout)]),
    };
  });
