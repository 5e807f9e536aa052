import { Array as Arr, Effect, Either } from "effect";
import type { KrbServer, StoredKrbServer } from "../../api/krb-server.ts";
import { FINALIZER } from "../../api/names.ts";
import { type Hosts, hostsOf } from "../../backends/managed/names.ts";
import { isReady } from "../../servers/pods/pod.ts";
import type { ObjectKey } from "../../kube/object.ts";
import { RealmRegistry } from "../../realm/registry.ts";
import type { Readiness } from "../../runtime/conditions.ts";
import { judge, type PassError, type Stall } from "../../runtime/errors.ts";
import { addFinalizer } from "../../runtime/finalizer.ts";
import { eachCache } from "../../servers/caches.ts";
import { OwnedObjects } from "../../servers/objects/owned-objects.ts";
import { diagnose } from "../../servers/pods/diagnosis.ts";
import { mostPressing, READY } from "../../servers/status.ts";
import { Caches, getOwned, kdcsOf, podsOf } from "./caches.ts";
import { reconcileDatabase } from "./database/reconcile.ts";
import { PrimaryMonitor } from "./failover/monitor.ts";
import { pauseFailover, planFailover, replacePrimary } from "./failover/reconcile.ts";
import { finalize } from "./finalize.ts";
import { checkRealmUnchanged, checkSecretIsCurrent, ensureRealm } from "./identity.ts";
import { ensureObjects } from "./objects/ensure.ts";
import { closeRealm, registerFailure, registerRealm } from "./realm-state.ts";
import { KdcTemplate } from "./render/kdc-template.ts";
import { replaceOutdatedPods, rolloutProblem } from "./rollout/rollout.ts";
import { reconcileRotation } from "./rotation/reconcile.ts";
import { pausedReadiness, type Progress, writeStatus } from "./status.ts";
import { decodeServer, validate } from "./validate.ts";

/** One pass over one KrbServer. Whether it succeeds or fails, the outcome goes into the status. */
export const reconcile = Effect.fnUntraced(function* (key: ObjectKey, clusterDomain: string) {
  const stored = (yield* Caches).servers.get(key);
  if (!stored || stored.metadata.deletionTimestamp) {
    yield* closeRealm(key, { _tag: "Deleted" });
    yield* (yield* PrimaryMonitor).stop(key);
    (yield* OwnedObjects).forget(key);
  }
  if (!stored) return;

  const decoded = decodeServer(stored);
  const spec = Either.getOrUndefined(decoded)?.spec;
  const hosts = hostsOf(stored.metadata, clusterDomain);
  const report = (readiness: Readiness | undefined, progress: Progress = {}) =>
    readiness ? writeStatus(stored, spec, hosts, readiness, progress) : Effect.void;
  const reportError = (error: PassError, progress?: Progress) => report(judge(error).readiness, progress);

  if (stored.metadata.deletionTimestamp) return yield* Effect.tapError(finalize(stored, spec), reportError);
  const { readiness, problem, progress } = yield* Effect.tapError(
    reconcileRealm(key, stored, decoded, hosts),
    reportError,
  );
  yield* problem
    ? Effect.zipRight(reportError(problem, progress), Effect.fail(problem))
    : report(readiness, progress);
});

/** How a pass ends that could use the realm, or had no need to. */
interface Outcome {
  readonly readiness?: Readiness;
  readonly problem?: PassError;
  readonly progress?: Progress;
}

/** Applies the spec unless the server is paused or invalid, and gives the RealmRegistry the realm's state. */
const reconcileRealm = Effect.fnUntraced(function* (
  key: ObjectKey,
  stored: StoredKrbServer,
  decoded: Either.Either<KrbServer, Stall>,
  hosts: Hosts,
) {
  const readable = Either.getOrUndefined(decoded);
  const paused = readable && pausedReadiness(readable, stored.status?.processed === true);
  const active = paused ? undefined : readable;
  // Grants and denials come first, so that no failure below can delay a revocation.
  if (active) yield* (yield* RealmRegistry).updateAccess(key, active);
  else yield* (yield* PrimaryMonitor).stop(key);

  const onFailure = (error: PassError) => registerFailure(key, active, hosts, error);
  const server = yield* Effect.tapError(Either.flatMap(decoded, validate), onFailure);
  if (paused) {
    yield* Effect.zipRight(closeRealm(key, { _tag: "Paused" }), pauseFailover(server));
    return { readiness: paused } as Outcome;
  }

  const { realm, storedRealm, problem } = yield* addFinalizer(
    (yield* Caches).servers,
    stored,
    FINALIZER,
  ).pipe(Effect.zipRight(applySpec(server, hosts)), Effect.tapError(onFailure));
  yield* registerRealm(key, { _tag: "Available", realm });
  const { unlessCutOff } = yield* PrimaryMonitor;
  const rotation = yield* unlessCutOff(server)(reconcileRotation(storedRealm, stored.status?.rotation));
  return { readiness: READY, problem, progress: { rotation } } as Outcome;
});

/**
 * Brings the server's objects, pods and database in line with its spec. It fails only when the realm cannot
 * be used. Anything less is returned as `problem`, which keeps the server from being Ready.
 */
const applySpec = Effect.fnUntraced(function* (server: KrbServer, hosts: Hosts) {
  const { owned } = yield* Caches;
  // A cache that is forbidden to list would make every object look missing.
  for (const cache of eachCache(owned)) yield* cache.failure(server.metadata.namespace) ?? Effect.void;

  const storedRealm = yield* ensureRealm(server, hosts);
  const { keys } = storedRealm;
  yield* checkRealmUnchanged(server, keys);
  yield* checkSecretIsCurrent(storedRealm);

  const failover = yield* planFailover(server);
  const objects = (yield* KdcTemplate).render(server, keys, hosts, failover?.avoidedNode);
  const { service, primary, statefulSets, others } = yield* ensureObjects(server, objects, hosts);
  yield* replacePrimary(server, failover, Either.getOrUndefined(primary));
  const replaced = yield* Effect.either(replaceOutdatedPods(server, keys.id, statefulSets));
  // No client reaches a realm that has no Service.
  if (!getOwned(owned.services, server, objects.service.metadata.name)) yield* service;

  // If the primary's StatefulSet could not be written, that is the likelier cause of a failure here.
  const database = (yield* PrimaryMonitor).unlessCutOff(server)(reconcileDatabase({ server, keys, hosts }));
  const { realm, problems } = yield* Effect.mapError(database, (error) =>
    Either.isLeft(primary) ? primary.left : error,
  );

  const kdcs = kdcsOf(owned, server);
  const unready = kdcs.find(({ pod }) => !isReady(pod));
  const rollout = unready ? yield* diagnose(unready) : rolloutProblem(kdcs, podsOf(owned, server).length);
  const failures = Arr.getLefts([primary, service, ...others, replaced]);
  return {
    realm,
    storedRealm,
    problem: mostPressing([...failures, ...problems, ...Arr.fromNullable(rollout)]),
  };
});
