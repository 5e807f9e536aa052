import { Array as Arr, Effect, Either } from "effect";
import type { KrbServer } from "../../api/krb-server.ts";
import type { Kadmin } from "../../backends/managed/kadmin/kadmin.ts";
import type { Hosts } from "../../backends/managed/names.ts";
import { isReady, toReplace } from "../../backends/managed/pods.ts";
import { reserves } from "../../backends/managed/system-principals.ts";
import type { RealmKeys } from "../../kerberos/realm-keys.ts";
import type { StatefulSet } from "../../kube/kind.ts";
import type { Kube } from "../../kube/kube.ts";
import type { Realm } from "../../realm/realm.ts";
import type { RealmRegistry } from "../../realm/registry.ts";
import { judge, type PassError } from "../../runtime/errors.ts";
import type { Events } from "../../runtime/events.ts";
import { Caches, eachCache, membersOf, partOf, podsOf } from "./caches.ts";
import { clusterKrb5Conf } from "./client-config.ts";
import { diagnose } from "./diagnosis.ts";
import { rolloutProblem } from "./health.ts";
import { guardRealm, realmKeysOf } from "./identity.ts";
import { KdcTemplate } from "./kdc-template.ts";
import type { Keeper } from "./keeper.ts";
import { ensureObjects } from "./objects.ts";
import { servePrimary } from "./primary.ts";
import type { Sessions } from "./sessions.ts";

export type Services = Caches | KdcTemplate | Keeper | Sessions | Kadmin | RealmRegistry | Events | Kube;

export interface Converged {
  readonly realm: Realm;
  /** What keeps the server from being Ready, though its principals can be served. */
  readonly problem: PassError | undefined;
}

const replacePods = (server: KrbServer, keys: RealmKeys, checked: ReadonlyArray<StatefulSet>) =>
  Effect.gen(function* () {
    const { parts } = yield* Caches;
    for (const { metadata } of toReplace(membersOf(parts, server), keys.id, checked)) {
      yield* parts.pods.delete(metadata, { uid: metadata.uid });
      yield* Effect.logInfo(`Replacing the outdated pod ${metadata.name}`);
    }
  });

/** One that is to be retried comes first, or it never would be. Then one that needs a person. */
const mostPressing = (problems: ReadonlyArray<PassError>): PassError | undefined =>
  problems.find((problem) => judge(problem).next._tag !== "Rest") ??
  problems.find((problem) => judge(problem).readiness?.state === "Stalled") ??
  problems[0];

/** Brings a server to its spec. Fails when its principals cannot be served. */
export const converge = (server: KrbServer, hosts: Hosts): Effect.Effect<Converged, PassError, Services> =>
  Effect.gen(function* () {
    const { parts } = yield* Caches;
    // A cache that may not list would make every object look missing.
    for (const cache of eachCache(parts)) yield* cache.failure(server.metadata.namespace) ?? Effect.void;

    const keys = yield* realmKeysOf(server);
    yield* guardRealm(server, keys);
    const krb5Conf = clusterKrb5Conf(server, hosts);
    const objects = (yield* KdcTemplate).render(server, keys, hosts);
    const { service, primary, sets, others } = yield* ensureObjects(server, objects, hosts, krb5Conf);
    const replaced = yield* Effect.either(replacePods(server, keys, sets));
    if (!partOf(parts.services, server, objects.service.metadata.name)) yield* service;

    const failures = Arr.getLefts<Either.Either<unknown, PassError>[]>([
      primary,
      service,
      ...others,
      replaced,
    ]);
    const realm = { server, keys, krb5Conf, reserves: (name: string) => reserves(hosts, name) };
    const served = yield* Effect.mapError(
      servePrimary(realm, hosts),
      (error) => Either.getOrUndefined(Either.flip(primary)) ?? error,
    );
    const members = membersOf(parts, server);
    const unready = members.find(({ pod }) => !isReady(pod));
    const rollout = unready
      ? yield* diagnose(unready)
      : rolloutProblem(members, podsOf(parts, server).length);
    return {
      realm: served.realm,
      problem: mostPressing([...failures, ...served.problems, ...Arr.fromNullable(rollout)]),
    };
  });
