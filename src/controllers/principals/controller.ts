import { Effect, Layer, Stream } from "effect";
import { MANAGED_BY_LABEL, MANAGER } from "../../api/names.ts";
import { Principalss } from "../../api/principals.ts";
import { SERVER_KINDS, serverKey } from "../../api/servers.ts";
import type { KubeError } from "../../kube/errors.ts";
import { Secret } from "../../kube/kind.ts";
import type { Kube } from "../../kube/kube.ts";
import { keyOf, refOf } from "../../kube/object.ts";
import { RealmRegistry } from "../../realm/registry.ts";
import { Rollouts } from "../../realm/rollouts.ts";
import { runController } from "../../runtime/controller.ts";
import { Events } from "../../runtime/events.ts";
import { watchKeys } from "../../runtime/key-watch.ts";
import { Priority } from "../../runtime/priority.ts";
import { keysFrom } from "../../runtime/triggers.ts";
import { claimsLayer } from "./claims.ts";
import { type CachedPrincipals, ClusterState, type PrincipalsOptions } from "./cluster-state.ts";
import { exposeKeyAges } from "./key-age-metrics.ts";
import { exposeMetrics } from "./metrics.ts";
import { type PassServices, serverStatus } from "./pass.ts";
import { Passwords } from "./passwords.ts";
import { Planner } from "./planner.ts";
import { reconcile } from "./reconcile.ts";
import { Requeue } from "./requeue.ts";
import { SecretWriter } from "./secrets/secret-writer.ts";
import { onlyRequestsRotation, repeatedRequests } from "./spec/requests.ts";
import { isReady } from "./status.ts";

const CONCURRENCY = 56;
// Watches, lists and inventories find every change. Passes over unchanged objects are only a safety net.
const RESYNC_LIMIT = 100;

/** The controller's own services. The `RealmRegistry` is built on top of them, since it needs `Claims`. */
export const principalsLayer = (
  options: PrincipalsOptions,
): Layer.Layer<Exclude<PassServices, RealmRegistry | Kube | Events>, KubeError, Kube | Events | Rollouts> =>
  claimsLayer.pipe(
    Layer.provideMerge(
      Layer.mergeAll(Planner.Default, Passwords.Default, SecretWriter.Default, Requeue.Default),
    ),
    Layer.provideMerge(ClusterState.Default(options)),
  );

/** A pass sees only an annotation's present text, so only the watch can notice that a handled one was set again. */
const warnOfRepeatedRequests = Effect.gen(function* () {
  const [{ objects }, events] = yield* Effect.all([ClusterState, Events]);
  yield* Stream.runForEach(objects.changes, ({ before, after }) =>
    Effect.forEach(before && after ? repeatedRequests(before, after) : [], (kind) => {
      const message = `The ${kind} annotation was set to the text that was handled last, so it does nothing. Set a new text.`;
      return events.warning(Principalss, after!, "RequestIgnored", message);
    }),
  );
});

type Services = PassServices | Rollouts;

/** The Principals controller: what triggers a pass. The pass itself is in reconcile.ts. Runs until interrupted. */
export const runPrincipalsController: Effect.Effect<never, KubeError, Services> = Effect.gen(function* () {
  const [cluster, passwords, requeue, registry, rollouts] = yield* Effect.all([
    ClusterState,
    Passwords,
    Requeue,
    RealmRegistry,
    Rollouts,
  ]);
  const { objects, secrets, records, options } = cluster;
  const expireAllPasswords = () => passwords.keys().flatMap(passwords.expire);
  const otherSecrets = watchKeys(Secret, {
    namespaces: options.namespaces,
    labelSelector: `${MANAGED_BY_LABEL}!=${MANAGER}`,
  });

  /** A server's first pass ends by queueing all its objects, and one that is Ready needs no pass before that. */
  const awaitsServer = (object: CachedPrincipals): boolean =>
    isReady(object) &&
    object.parsed !== undefined &&
    serverStatus(cluster, registry, object.parsed.server)._tag === "Starting";

  yield* cluster.filled;
  yield* exposeMetrics(cluster);
  yield* exposeKeyAges;
  yield* Effect.forkScoped(warnOfRepeatedRequests);
  yield* Effect.forkScoped(Effect.forever(Effect.delay(registry.startInventories, options.resyncInterval)));
  return yield* runController({
    name: "principals",
    cache: { ...objects, keys: () => objects.keys().filter((key) => !awaitsServer(objects.get(key)!)) },
    canWait: onlyRequestsRotation,
    triggers: [
      requeue.now.keys,
      keysFrom(secrets, (secret) => [
        ...records.ownerKeysOf(secret),
        ...passwords.expire(keyOf(secret.metadata)),
      ]),
      Stream.mapConcat(otherSecrets, (event) =>
        event._tag === "Changed" ? passwords.expire(event.key) : expireAllPasswords(),
      ),
      keysFrom(cluster.statefulSets, ({ metadata }) => objects.keysByIndex("statefulSet", keyOf(metadata))),
    ],
    // These have a low priority, since one event can queue thousands of objects.
    background: [
      requeue.later.keys,
      keysFrom(cluster.namespaces, ({ metadata }) => objects.keysByIndex("namespace", metadata.name)),
      // Only a server's creation and deletion count here. The registry requeues for its other changes.
      ...SERVER_KINDS.map((kind) =>
        Stream.mapConcat(cluster.servers[kind].changes, ({ key, before, after }) =>
          before && after && !after.metadata.deletionTimestamp
            ? []
            : objects.keysByIndex("server", serverKey(kind, refOf(key))),
        ),
      ),
      Stream.mapConcat(Stream.tick(options.resyncInterval), expireAllPasswords),
    ],
    concurrency: CONCURRENCY,
    resyncLimit: RESYNC_LIMIT,
    reconcile: (key, priority) =>
      Effect.ensuring(
        reconcile({ key, urgent: priority === Priority.Edit }),
        Effect.sync(() => rollouts.requeue(secrets.keysByIndex("owner", key))),
      ),
  });
}).pipe(Effect.scoped);
