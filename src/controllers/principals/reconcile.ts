import { Array as Arr, Clock, Effect } from "effect";
import { FINALIZER } from "../../api/names.ts";
import { Claims } from "../../realm/claims.ts";
import type { ConvergeResult, RealmHandle } from "../../realm/principal-writer.ts";
import { RealmRegistry } from "../../realm/registry.ts";
import { type PassError, Retry } from "../../runtime/errors.ts";
import { addFinalizer, hasFinalizer } from "../../runtime/finalizer.ts";
import type { PassResult } from "../../runtime/pass.ts";
import { reportFailure } from "../../runtime/status.ts";
import {
  admit,
  type CheckedEntry,
  failureOf,
  resultFailure,
  type TargetSecret,
  withFailures,
} from "./admit.ts";
import { type CachedPrincipals, ClusterState } from "./cluster-state.ts";
import { finalize } from "./finalize.ts";
import { findSecrets, loadPasswords, refreshNamespace } from "./observe.ts";
import { type Pass, type PassServices, secretOwnerOf, serverStatus } from "./pass.ts";
import { Passwords } from "./passwords.ts";
import { Planner } from "./planner.ts";
import { ownershipOf } from "./secrets/ownership.ts";
import { settingsOf } from "./secrets/render.ts";
import { SecretWriter } from "./secrets/secret-writer.ts";
import { writeFor } from "./secrets/writes.ts";
import type { ParsedSpec } from "./spec/parse.ts";
import { isReady, previousFields, reportServed } from "./status.ts";
import { convergeOwned, keepKeysCurrent, reconcileUnserved } from "./unserved.ts";

// New Secrets go in groups, so that the API server takes one group while the KDC works on the next.
const GROUP_SIZE = 100;
const GROUPS_AT_ONCE = 3;

/** One pass over one Principals, which may be gone. */
export const reconcile = (pass: Pass): Effect.Effect<PassResult, PassError, PassServices> =>
  Effect.gen(function* () {
    const cluster = yield* ClusterState;
    const object = cluster.objects.get(pass.key);
    if (!object) {
      (yield* Planner).forget(pass.key);
      return yield* keepKeysCurrent(pass);
    }
    return yield* reconcileObject(pass, object).pipe(
      Effect.mapError((error) =>
        error._tag === "BackendError"
          ? new Retry({ reason: "ServerNotReady", message: error.message })
          : error,
      ),
      Effect.tapError((error) =>
        reportFailure(cluster.objects, object, error, (readiness) =>
          previousFields(cluster, object, readiness),
        ),
      ),
    );
  });

const reconcileObject = (
  pass: Pass,
  object: CachedPrincipals,
): Effect.Effect<PassResult, PassError, PassServices> =>
  Effect.gen(function* () {
    const { metadata, parsed } = object;
    const [cluster, registry] = yield* Effect.all([ClusterState, RealmRegistry]);
    const forbidden = cluster.secrets.failure(metadata.namespace);
    if (forbidden) return yield* forbidden;
    if (metadata.deletionTimestamp)
      return hasFinalizer(object, FINALIZER) ? yield* finalize(pass, object) : undefined;

    const server = parsed && serverStatus(cluster, registry, parsed.server);
    if (!parsed || parsed.spec.suspend || server?._tag !== "Available")
      return yield* reconcileUnserved(pass, object, server);
    // Whatever stops the pass, an entry that was removed or disabled must not go on logging in.
    return yield* Effect.tapError(serve(pass, object, parsed, server.handle), () =>
      Effect.ignore(convergeOwned(pass)),
    );
  });

/** The usual pass. It writes the KDC, the Secrets, revocations and the status, and a kill between any two loses nothing. */
const serve = (pass: Pass, object: CachedPrincipals, parsed: ParsedSpec, handle: RealmHandle) =>
  Effect.gen(function* () {
    const [cluster, passwords, secretWriter] = yield* Effect.all([ClusterState, Passwords, SecretWriter]);
    const [registry, claims] = yield* Effect.all([RealmRegistry, Claims]);
    const { key, urgent } = pass;
    const { backend } = handle.realm;
    const namespace = object.metadata.namespace!;
    const forbidden = parsed.statefulSets.length > 0 && cluster.statefulSets.failure(namespace);
    if (forbidden) yield* forbidden;

    // 1. Plan: turn the entries into principals, and read the Secrets and passwords that they name.
    cluster.indexRecords(handle.realm, namespace);
    const plan = (yield* Planner).plan(handle, object.metadata, parsed);
    yield* refreshNamespace(cluster, handle.realm, namespace, plan);
    const [withFinalizer, existing] = yield* Effect.all(
      [addFinalizer(cluster.objects, object, FINALIZER), findSecrets(cluster, namespace, parsed.targets)],
      { concurrency: hasFinalizer(object, FINALIZER) ? 1 : 2 },
    );
    yield* loadPasswords(cluster, passwords, namespace, plan);
    // The server became unavailable during those requests, which has queued another pass.
    if (handle.realm.revokesOnly || registry.handleOf(parsed.server) !== handle) return;

    // 2. Admit: check each entry's grant, password and Secret before any key is made.
    const owner = secretOwnerOf(cluster, registry, object, handle.realm);
    const context = {
      cluster,
      passwords,
      open: handle,
      namespace,
      owner,
      krb5ConfKey: parsed.spec.secretTemplate.krb5ConfKey,
    };
    const { targets, createPermits } = admit(plan, existing, context);
    const ownSecrets = cluster.secretsOf(key);
    const settings = settingsOf(object, parsed, handle.realm, ownSecrets);
    // What the object has in other realms is read now, since its Secrets will no longer show it afterwards.
    const formerRealms = new Set(ownSecrets.map(({ header }) => header?.realmId));
    const otherRealms = () => registry.handles().filter((other) => other !== handle);
    const former = otherRealms().filter(({ realm }) => formerRealms.has(realm.keys.id));
    const leftBehind = new Map(former.map((other) => [other, cluster.principalsOf(other, key)]));

    const all: ConvergeResult = { results: new Map(), changed: new Set() };
    const entries: Array<CheckedEntry> = [];
    let wroteSecrets = false;
    let isOutdated = false;

    const converge = (names: ReadonlyArray<string>, permits?: typeof createPermits) =>
      Effect.tap(
        handle.converge({ names, createPermits: permits, requester: key, urgent }),
        ({ results, changed }) => {
          for (const [name, result] of results) all.results.set(name, result);
          for (const name of changed) all.changed.add(name);
        },
      );

    const convergeAndPublish = (group: ReadonlyArray<TargetSecret>, moreNames: ReadonlyArray<string> = []) =>
      Effect.gen(function* () {
        // 3. Converge: have the KDC make, change or revoke the principals. A refused name that it lacks needs nothing.
        const needed = group
          .flatMap((target) => target.entries)
          .filter((entry) => !failureOf(entry) || backend.principals.has(entry.name));
        const { results, changed } = yield* converge(
          [...needed.map(({ name }) => name), ...moreNames],
          createPermits,
        );
        if (changed.size > 0) yield* backend.replicated;
        // If the object has changed meanwhile, its next pass is already queued.
        if ((isOutdated ||= cluster.objects.get(key) !== withFinalizer)) return;

        // 4. Publish: render the Secrets from the KDC's keys, and write those that differ once every replica has the keys.
        const checked = group.map((target) =>
          withFailures(target, ({ name }, keySpec) =>
            resultFailure(context, name, keySpec, results.get(name)),
          ),
        );
        const failed = new Set(
          [...entries, ...checked.flatMap((target) => target.entries)]
            .filter(failureOf)
            .map(({ name }) => name),
        );
        const items = { realm: handle.realm, namespace, results, now: yield* Clock.currentTimeMillis };
        const writes = checked.flatMap((target) => writeFor(target, failed, settings, items) ?? []);
        const failures =
          writes.length > 0
            ? yield* Effect.zipRight(backend.replicated, secretWriter.write(key, settings.keys, writes))
            : undefined;
        wroteSecrets ||= writes.length > 0;
        for (const target of checked)
          entries.push(...withFailures(target, () => failures?.get(target.name)).entries);
      });

    // Existing Secrets change last, so a principal that moves from one Secret to another is always in one.
    const [present, missing] = Arr.partition(targets, (target) => target.existing === undefined);
    const named = new Set(targets.map(({ name }) => name));
    const unused = ownSecrets
      .filter((secret) => !named.has(secret.name) && ownershipOf(secret.name, secret, owner)._tag === "Owned")
      .map((secret): TargetSecret => ({
        name: secret.name,
        existing: secret,
        ownership: "Owned",
        entries: [],
      }));
    const adopted = [...createPermits].flatMap(([name, permit]) => (permit.imported ? [name] : []));
    const owned = cluster.principalsOf(handle, key);
    const groups = Arr.chunksOf(missing, GROUP_SIZE);
    yield* Effect.forEach(groups, (group) => convergeAndPublish(group), {
      concurrency: groups.length > 1 ? GROUPS_AT_ONCE : 1,
    });
    if (present.length + unused.length + adopted.length + owned.length > 0)
      yield* convergeAndPublish([...present, ...unused], [...adopted, ...owned]);
    if (isOutdated) return;

    // 5. Revoke: decide again on what the Secrets no longer have, and on staged keys, whose delay has now begun.
    let secretsAreBehind = false;
    if (wroteSecrets) {
      const open = [...all.results].filter(
        ([name, result]) => !plan.entries.has(name) || (result._tag === "Owned" && result.switchWait),
      );
      const { changed } = yield* converge(open.map(([name]) => name));
      secretsAreBehind = [...changed].some((name) => plan.entries.has(name));
      // Objects that share a principal, and are not Ready or are in a rotation, may be waiting for these Secrets.
      const sharers = new Set(
        [...all.results.keys()].flatMap((name) => claims.objectsUsing(handle.realm, namespace, name)),
      );
      claims.requeue([...sharers].filter((other) => other !== key && isWaiting(cluster.objects.get(other))));
    }
    for (const other of otherRealms())
      yield* other.converge({
        names: [...(leftBehind.get(other) ?? []), ...other.owners.ownedBy(key)],
        requester: key,
      });
    if (secretsAreBehind) return { wakeAt: yield* Clock.currentTimeMillis };

    // 6. Report: Ready promises a login at any replica. The result says when the next pass is due.
    if (!isReady(object)) yield* backend.replicated;
    return yield* reportServed(cluster, object, { ...all, parsed, plan, entries, handled: settings.handled });
  });

const isWaiting = ({ status }: Partial<CachedPrincipals> = {}): boolean =>
  status !== undefined && (!status.processed || status.rotation?.phase === "Staged");
