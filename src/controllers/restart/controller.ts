import { Effect, Layer, Stream } from "effect";
import type { KubeError } from "../../kube/errors.ts";
import type { Kube } from "../../kube/kube.ts";
import { Claims } from "../../realm/claims.ts";
import type { RealmRegistry } from "../../realm/registry.ts";
import type { Rollouts } from "../../realm/rollouts.ts";
import { runController } from "../../runtime/controller.ts";
import type { Events } from "../../runtime/events.ts";
import { Repairs } from "../../runtime/repairs.ts";
import { keysFrom, periodically } from "../../runtime/triggers.ts";
import { exposeMetrics } from "./metrics.ts";
import { reconcile } from "./reconcile.ts";
import { FollowedSecrets } from "./secrets.ts";
import { queueKey, type RestartOptions, rolloutsLayer, secretKeyOf, Workloads } from "./workloads.ts";

// Watches and the Principals controller report every change. Passes over unchanged workloads are only a safety net.
const RESYNC_LIMIT = 200;

/** The controller's caches. The Principals controller is built on top of them, since it needs `Rollouts`. */
export const restartLayer = (options: RestartOptions): Layer.Layer<Workloads | Rollouts, KubeError, Kube> =>
  Layer.provideMerge(rolloutsLayer, Workloads.Default(options));

/** Rolls the workloads with the restart label when their pods lack a key. Runs until interrupted. */
export const runRestartController: Effect.Effect<never, never, Workloads | Claims | RealmRegistry | Events> =
  Effect.gen(function* () {
    yield* (yield* Claims).ready;
    const [workloads, secrets] = yield* Effect.all([Workloads, FollowedSecrets]);
    const repairs = new Repairs();
    yield* exposeMetrics(workloads);
    // A workload that is deleted, or loses its label, also stops holding up a rotation.
    for (const cache of workloads.caches) {
      const changed = keysFrom(cache, (workload) => [secretKeyOf(workload)]);
      yield* Effect.forkScoped(
        Stream.runForEach(changed, (key) => Effect.sync(() => secrets.requeueRotation(key))),
      );
    }
    return yield* runController({
      name: "restart",
      triggers: [
        workloads.requeued,
        ...workloads.caches.map(({ kind, changes }) => Stream.map(changes, ({ key }) => queueKey(kind, key))),
      ],
      background: [periodically(workloads.resyncInterval, workloads.keys, RESYNC_LIMIT)],
      reconcile: (key) => reconcile(key, repairs),
    });
  }).pipe(Effect.scoped, Effect.provide(FollowedSecrets.Default));
