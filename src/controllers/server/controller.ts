import type { FileSystem } from "@effect/platform/FileSystem";
import { Effect, Layer } from "effect";
import type { Kadmin } from "../../backends/managed/kadmin/kadmin.ts";
import type { KubeError } from "../../kube/errors.ts";
import type { Kube } from "../../kube/kube.ts";
import type { Claims } from "../../realm/claims.ts";
import type { RealmRegistry } from "../../realm/registry.ts";
import { runController } from "../../runtime/controller.ts";
import type { Events } from "../../runtime/events.ts";
import { keysFrom } from "../../runtime/triggers.ts";
import { type CacheScope, eachCache, secretReaders } from "../../servers/caches.ts";
import { OwnedObjects } from "../../servers/objects/owned-objects.ts";
import { KRB_SERVER, serverKeysOf } from "../../servers/server.ts";
import { Caches } from "./caches.ts";
import { PrimarySessions } from "./database/sessions.ts";
import { PrimaryMonitor } from "./failover/monitor.ts";
import { exposeKdcMetrics } from "./metrics/expose.ts";
import { reconcile } from "./reconcile.ts";
import { KdcTemplate } from "./render/kdc-template.ts";
import { Requeues } from "./requeues.ts";

export interface ServerOptions extends CacheScope {
  /** The image for a KrbServer without `spec.image`. */
  readonly kdcImage: string;
  readonly clusterDomain: string;
}

// A pass mostly waits, at worst for a pod that does not answer, and must not delay other servers.
const CONCURRENCY = 16;

/** The KrbServer controller. Runs until interrupted. */
export const runServerController = (
  options: ServerOptions,
): Effect.Effect<never, KubeError, Kube | Kadmin | RealmRegistry | Claims | Events | FileSystem> =>
  Effect.gen(function* () {
    const { servers, owned } = yield* Caches;
    yield* exposeKdcMetrics;
    return yield* runController({
      name: "krbserver",
      cache: servers,
      triggers: [
        ...eachCache(owned).map((cache) => keysFrom(cache, serverKeysOf(KRB_SERVER))),
        secretReaders(servers, options),
        (yield* Requeues).stream,
      ],
      concurrency: CONCURRENCY,
      reconcile: (key) => reconcile(key, options.clusterDomain),
    });
  }).pipe(
    Effect.scoped,
    Effect.provide(
      Layer.mergeAll(
        KdcTemplate.layer(options.kdcImage),
        OwnedObjects.layer(KRB_SERVER),
        Layer.provideMerge(PrimaryMonitor.Default, PrimarySessions.layer),
      ).pipe(Layer.provideMerge(Layer.merge(Caches.layer(options), Requeues.Default))),
    ),
  );
