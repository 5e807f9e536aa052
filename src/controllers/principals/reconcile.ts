import { Array as Arr, Clock, Effect, identity } from "effect";
import { FINALIZER } from "../../api/names.ts";
import type { CreatePermit } from "../../lifecycle/input.ts";
import { BackendError } from "../../realm/backend.ts";
import { Claims } from "../../realm/claims.ts";
import type { ConvergeResult, RealmHandle } from "../../realm/principal-writer.ts";
import { RealmRegistry } from "../../realm/registry.ts";
import { forEachAtOnce } from "../../runtime/concurrency.ts";
import type { Readiness } from "../../runtime/conditions.ts";
import { type PassError, Retry } from "../../runtime/errors.ts";
import { addFinalizer, hasFinalizer } from "../../runtime/finalizer.ts";
import type { PassResult } from "../../runtime/pass.ts";
import { reportFailure } from "../../runtime/status.ts";
import {
  admit,
  type AdmitContext,
  type CheckedEntry,
  failureOf,
  resultFailure,
  type TargetSecret,
  withFailures,
} from "./admit.ts";
import { type CachedPrincipals, ClusterState } from "./cluster-state.ts";
import { finalize } from "./finalize.ts";
import { withLoginFailures } from "./logins.ts";
import { findSecrets, loadPasswords, refreshNamespace } from "./observe.ts";
import { type Pass, type PassServices, secretOwnerOf, serverStatus } from "./pass.ts";
import { Passwords } from "./passwords.ts";
import { Planner } from "./planner.ts";
import { previousFields } from "./previous-status.ts";
import { settingsOf } from "./secrets/render.ts";
import { SecretWriter } from "./secrets/secret-writer.ts";
import { writeFor } from "./secrets/writes.ts";
import type { ParsedSpec } from "./spec/parse.ts";
import type { Plan } from "./spec/plan.ts";
import { isReady, reportServed } from "./status.ts";
import { convergeOwned, keepKeysCurrent, reconcileUnserved } from "./unserved.ts";

// New Secrets go in groups, so that the API server takes one group while the KDC works on the next.
const GROUP_SIZE = 50;
const GROUPS_AT_ONCE = 3;

/** What the steps of one pass share, and what they have done so far. */
interface Progress extends Pass, AdmitContext, ConvergeResult {
  readonly handle: RealmHandle;
  readonly plan: Plan;
  readonly object: CachedPrincipals;
  readonly entries: Array<CheckedEntry>;
  wroteSecrets: boolean;
  /** The object was edited before a Secret was written. Its next pass is queued, so this one writes no more. */
  isOutdated: boolean;
}

/** One pass over one Principals. It chooses what to do, which for a valid object with an available server is `serve`. */
export const reconcile = (pass: Pass): Effect.Effect<PassResult, PassError, PassServices> =>
  Effect.gen(function* () {
    const [cluster, registry] = [yield* ClusterState, yield* RealmRegistry];
    const object = cluster.objects.get(pass.key);
    if (!object) {
      (yield* Planner).forget(pass.key);
      return yield* keepKeysCurrent(pass);
    }

    const work = (): Effect.Effect<PassResult, PassError, PassServices> => {
      const { metadata, parsed } = object;
      const forbidden = cluster.secrets.failure(metadata.namespace);
      if (forbidden) return forbidden;
      if (metadata.deletionTimestamp)
        return hasFinalizer(object, FINALIZER) ? finalize(pass, object) : Effect.void;
      const server = parsed && serverStatus(cluster, registry, parsed.server);
      if (!parsed || parsed.spec.suspend || server?._tag !== "Available")
        return reconcileUnserved(pass, object, server);
      const wasClosed = (error: PassError): boolean =>
        error instanceof BackendError && registry.handleOf(parsed.server) !== server.handle;
      return serve(pass, object, parsed, server.handle).pipe(
        // Whatever stops the pass, an entry that was removed or disabled must not go on logging in.
        Effect.tapError(() => Effect.ignore(convergeOwned(pass))),
        // Closing a realm's handle queues another pass, which reports the server's new state.
        Effect.catchIf(wasClosed, () => Effect.void),
      );
    };
    const fields = (readiness: Readiness) => previousFields(cluster, object, readiness);
    return yield* work().pipe(
      Effect.mapError((error) =>
        error instanceof BackendError
          ? new Retry({ reason: "ServerNotReady", message: error.message })
          : error,
      ),
      Effect.tapError((error) => reportFailure(cluster.objects, object, error, fields)),
    );
  });

/** Writes the KDC, then the Secrets, then revocations, then the status. A kill between any two loses nothing. */
const serve = Effect.fnUntraced(function* (
  pass: Pass,
  object: CachedPrincipals,
  parsed: ParsedSpec,
  handle: RealmHandle,
) {
  const [cluster, passwords, registry] = [yield* ClusterState, yield* Passwords, yield* RealmRegistry];
  const namespace = object.metadata.namespace!;
  const forbidden = parsed.statefulSets.length > 0 && cluster.statefulSets.failure(namespace);
  if (forbidden) yield* forbidden;

  // 1. Plan: turn the entries into principals, and read the Secrets and passwords that they name.
  cluster.indexRecords(handle.realm, namespace);
  const plan = (yield* Planner).plan(handle, object.metadata, parsed);
  yield* refreshNamespace(cluster, handle.realm, namespace, plan);
  const finding = findSecrets(cluster, namespace, parsed.targets);
  const [latest, existing] = hasFinalizer(object, FINALIZER)
    ? [object, yield* finding]
    : yield* Effect.zip(addFinalizer(cluster.objects, object, FINALIZER), finding, { concurrent: true });
  yield* loadPasswords(cluster, passwords, namespace, plan);
  // If the server became unavailable during those requests, that has queued another pass.
  if (handle.realm.revokesOnly) return;

  // 2. Admit: check each entry's grant, password and Secret before any key is made.
  const progress: Progress = {
    ...pass,
    cluster,
    passwords,
    handle,
    namespace,
    plan,
    owner: secretOwnerOf(cluster, registry, object, handle.realm),
    settings: settingsOf(object, parsed, handle.realm, cluster.secretsOf(pass.key)),
    object: latest,
    results: new Map(),
    changed: new Set(),
    entries: [],
    wroteSecrets: false,
    isOutdated: false,
  };
  const { targets, createPermits } = admit(plan, existing, progress);

  // 3. Converge and 4. publish: the KDC gets the keys, and then the Secrets do. Existing Secrets change last, so
  // a principal that moves from one Secret to another is always in one.
  const [present, missing] = Arr.partition(targets, (target) => target.existing === undefined);
  const adopted = [...createPermits].flatMap(([name, permit]) => (permit.imported ? [name] : []));
  const ownedOrAdopted = [...adopted, ...cluster.principalsOf(handle, pass.key)];
  // This is read now, since the rewritten Secrets will no longer show what the object had in another realm.
  const otherRealms = () => registry.handles().filter((other) => other !== handle);
  const elsewhere = new Map(otherRealms().map((other) => [other, cluster.principalsOf(other, pass.key)]));
  // Groups that shared the KDC would all finish together, and the API server would have nothing to do until then.
  const inTurn = missing.length > GROUP_SIZE ? Effect.unsafeMakeSemaphore(1).withPermits(1) : identity;
  const convergeAndPublish = (group: ReadonlyArray<TargetSecret>, names: ReadonlyArray<string> = []) =>
    Effect.flatMap(
      inTurn(converge(progress, [...namesIn(group, handle), ...names], createPermits)),
      (result) => publish(progress, group, result),
    );
  yield* forEachAtOnce(Arr.chunksOf(missing, GROUP_SIZE), GROUPS_AT_ONCE, convergeAndPublish);
  if (present.length > 0 || ownedOrAdopted.length > 0) yield* convergeAndPublish(present, ownedOrAdopted);
  if (progress.isOutdated) return;

  // 5. Revoke what the Secrets no longer have, also in a realm that the object has moved away from.
  const secretsAreBehind = progress.wroteSecrets && (yield* convergeAfterPublish(progress));
  for (const other of otherRealms()) {
    const names = [...(elsewhere.get(other) ?? []), ...other.owners.ownedBy(pass.key)];
    yield* other.converge({ names, requester: pass.key });
  }
  if (secretsAreBehind) return { wakeAt: yield* Clock.currentTimeMillis };

  // 6. Report. Ready promises a login at any replica. The result says when the next pass is due.
  if (!isReady(object)) yield* handle.realm.backend.replicated;
  const entries = yield* withLoginFailures(progress, !isReady(object) || progress.wroteSecrets);
  return yield* reportServed(cluster, object, {
    ...progress,
    entries,
    parsed,
    handled: progress.settings.handled,
  });
});

/** An entry that failed, and whose name the KDC lacks, needs no decision, however many of them a tenant lists. */
const namesIn = (targets: ReadonlyArray<TargetSecret>, { realm }: RealmHandle): ReadonlyArray<string> =>
  targets.flatMap(({ entries }) =>
    entries.flatMap((entry) =>
      !failureOf(entry) || realm.backend.principals.has(entry.name) ? [entry.name] : [],
    ),
  );

/**
 * Has the realm's `PrincipalWriter` decide on these names and write them to the KDC. No password is passed: the
 * writer gets the `KeySpec` of every entry that shares a name from claims.ts, at the moment of its decision.
 */
const converge = (
  progress: Progress,
  names: ReadonlyArray<string>,
  createPermits?: ReadonlyMap<string, CreatePermit>,
) =>
  Effect.tap(
    progress.handle.converge({ names, createPermits, requester: progress.key, urgent: progress.urgent }),
    ({ results, changed }) => {
      for (const [name, result] of results) progress.results.set(name, result);
      for (const name of changed) progress.changed.add(name);
    },
  );

/** Renders Secrets from the KDC's keys, and writes those that differ, once every replica has those keys. */
const publish = Effect.fnUntraced(function* (
  progress: Progress,
  group: ReadonlyArray<TargetSecret>,
  { results, changed }: ConvergeResult,
) {
  const { key, namespace, settings, handle } = progress;
  const { replicated } = handle.realm.backend;
  if (changed.size > 0) yield* replicated;
  progress.isOutdated ||= progress.cluster.objects.get(key) !== progress.object;
  if (progress.isOutdated) return;

  const targets = group.map((target) =>
    withFailures(target, ({ name }, keySpec) => resultFailure(progress, name, keySpec, results.get(name))),
  );
  const known = [...progress.entries, ...targets.flatMap(({ entries }) => entries)];
  const failed = new Set(known.filter(failureOf).map(({ name }) => name));
  const context = { realm: handle.realm, namespace, results, now: yield* Clock.currentTimeMillis };
  const writes = targets.flatMap((target) => writeFor(target, failed, settings, context) ?? []);
  const write = (yield* SecretWriter).write(key, settings.keys, writes);
  const failures = writes.length > 0 ? yield* Effect.zipRight(replicated, write) : undefined;
  progress.wroteSecrets ||= writes.length > 0;
  for (const target of targets)
    progress.entries.push(...withFailures(target, () => failures?.get(target.name)).entries);
});

/**
 * Decides again on the principals that depend on what the Secrets now have: removed ones can be revoked, and a
 * staged key's delay has begun. Returns whether that changed a key which the Secrets have yet to get.
 */
const convergeAfterPublish = Effect.fnUntraced(function* (progress: Progress) {
  const { key, namespace, plan, results, cluster, handle } = progress;
  const waiting = [...results].flatMap(([name, result]) =>
    !plan.entries.has(name) || (result._tag === "Owned" && result.switchWait) ? [name] : [],
  );
  const { changed } = yield* converge(progress, waiting);

  // Objects that share a principal, and are not Ready or are in a rotation, may be waiting for these Secrets.
  const claims = yield* Claims;
  const sharers = new Set(
    [...results.keys()].flatMap((name) => claims.objectsUsing(handle.realm, namespace, name)),
  );
  const isWaiting = ({ status }: Partial<CachedPrincipals> = {}): boolean =>
    status !== undefined && (!status.processed || status.rotation?.phase === "Staged");
  claims.requeue([...sharers].filter((other) => other !== key && isWaiting(cluster.objects.get(other))));
  return [...changed].some((name) => plan.entries.has(name));
});
