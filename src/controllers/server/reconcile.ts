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
import { finalize } from "./finalize.ts";
import { checkRealmUnchanged, ensureRealmSecret } from "./identity.ts";
import { ensureObjects } from "./objects/ensure.ts";
import { closeRealm, registerFailure, registerRealm } from "./realm-state.ts";
import { KdcTemplate } from "./render/kdc-template.ts";
import { replaceOutdatedPods, rolloutProblem } from "./rollout/rollout.ts";
import { pausedReadiness, writeStatus } from "./status.ts";
import { decodeServer, validate } from "./validate.ts";

/** One pass over one KrbServer. Whether it succeeds or fails, the outcome goes into the status. */
export const reconcile = Effect.fnUntraced(function* (key: ObjectKey, clusterDomain: string) {
  const stored = (yield* Caches).servers.get(key);
  if (!stored || stored.metadata.deletionTimestamp) {
    yield* closeRealm(key, { _tag: "Deleted" });
    (yield* OwnedObjects).forget(key);
  }
  if (!stored) return;

  const decoded = decodeServer(stored);
  const spec = Either.getOrUndefined(decoded)?.spec;
  const hosts = hostsOf(stored.metadata, clusterDomain);
  const report = (readiness: Readiness | undefined) =>
    readiness ? writeStatus(stored, spec, hosts, readiness) : Effect.void;
  const reportError = (error: PassError) => report(judge(error).readiness);

  if (stored.metadata.deletionTimestamp) return yield* Effect.tapError(finalize(stored, spec), reportError);
  yield* report(yield* Effect.tapError(reconcileRealm(key, stored, decoded, hosts), reportError));
});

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

  const onFailure = (error: PassError) => registerFailure(key, active, hosts, error);
  const server = yield* Effect.tapError(Either.flatMap(decoded, validate), onFailure);
  if (paused) return yield* Effect.as(closeRealm(key, { _tag: "Paused" }), paused);

  const { realm, problem } = yield* addFinalizer((yield* Caches).servers, stored, FINALIZER).pipe(
    Effect.zipRight(applySpec(server, hosts)),
    Effect.tapError(onFailure),
  );
  yield* registerRealm(key, { _tag: "Available", realm });
  return problem ? yield* Effect.fail(problem) : READY;
});

/**
 * Brings the server's objects, pods and database in line with its spec. It fails only when the realm cannot
 * be used. Anything less is returned as `problem`, which keeps the server from being Ready.
 */
const applySpec = Effect.fnUntraced(function* (server: KrbServer, hosts: Hosts) {
  const { owned } = yield* Caches;
  // A cache that is forbidden to list would make every object look missing.
  for (const cache of eachCache(owned)) yield* cache.failure(server.metadata.namespace) ?? Effect.void;

  const keys = yield* ensureRealmSecret(server);
  yield* checkRealmUnchanged(server, keys);

  const objects = (yield* KdcTemplate).render(server, keys, hosts);
  const { service, primary, statefulSets, others } = yield* ensureObjects(server, objects, hosts);
  const replaced = yield* Effect.either(replaceOutdatedPods(server, keys.id, statefulSets));
  // No client reaches a realm that has no Service.
  if (!getOwned(owned.services, server, objects.service.metadata.name)) yield* service;

  // If the primary's StatefulSet could not be written, that is the likelier cause of a failure here.
  const { realm, problems } = yield* Effect.mapError(reconcileDatabase({ server, keys, hosts }), (error) =>
    Either.isLeft(primary) ? primary.left : error,
  );

  const kdcs = kdcsOf(owned, server);
  const unready = kdcs.find(({ pod }) => !isReady(pod));
  const rollout = unready ? yield* diagnose(unready) : rolloutProblem(kdcs, podsOf(owned, server).length);
  const failures = Arr.getLefts([primary, service, ...others, replaced]);
  return { realm, problem: mostPressing([...failures, ...problems, ...Arr.fromNullable(rollout)]) };
});
