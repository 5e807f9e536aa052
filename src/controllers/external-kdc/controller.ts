import type { FileSystem } from "@effect/platform/FileSystem";
import { Effect, Layer, Stream } from "effect";
import type { KubeError } from "../../kube/errors.ts";
import type { Kube } from "../../kube/kube.ts";
import type { Claims } from "../../realm/claims.ts";
import type { RealmRegistry } from "../../realm/registry.ts";
import { runController } from "../../runtime/controller.ts";
import type { Events } from "../../runtime/events.ts";
import { keysFrom, periodically } from "../../runtime/triggers.ts";
import { type CacheScope, eachCache, secretReaders } from "../../servers/caches.ts";
import { OwnedObjects } from "../../servers/objects/owned-objects.ts";
import { EXTERNAL_KDC, serverKeysOf } from "../../servers/server.ts";
import { Caches, makeServerCache, type ServerCache } from "./caches.ts";
import type { KdcClients } from "./connection/clients.ts";
import { ClientTemplate } from "./objects/template.ts";
import { reconcile } from "./reconcile.ts";
import { Sessions } from "./sessions.ts";

export interface ExternalKdcOptions extends CacheScope {
  /** The image for an ExternalKdc without `spec.image`. */
  readonly kdcImage: string;
}

// A pass mostly waits, at worst for a KDC that does not answer, and must not delay other servers.
const CONCURRENCY = 16;

const warnIfUnserved = (servers: ServerCache): Effect.Effect<void> => {
  const failure = servers.failure();
  if (!failure) return Effect.void;
  const remedy =
    failure.status === 403
      ? "the operator may not list them. Apply the roles of this release's chart."
      : "their CRD is not installed. Apply crds/externalkdcs.yaml.";
  return Effect.logWarning(`ExternalKdcs are not served, since ${remedy} KrbServers are not affected.`);
};

const untilOneExists = (servers: ServerCache): Effect.Effect<unknown> =>
  Stream.runHead(Stream.merge(servers.changes, periodically(servers.resyncMs, servers.keys)));

const run = Effect.fnUntraced(function* (options: ExternalKdcOptions) {
  const { servers, owned } = yield* Caches;
  return yield* runController({
    name: "externalkdc",
    cache: servers,
    triggers: [
      ...eachCache(owned).map((cache) => keysFrom(cache, serverKeysOf(EXTERNAL_KDC))),
      secretReaders(servers, options),
      (yield* Sessions).requeues,
      // A server that is deleted frees its realm id for another.
      Stream.mapConcat(servers.changes, ({ after }) => (after ? [] : servers.keys())),
    ],
    concurrency: CONCURRENCY,
    reconcile,
  });
});

/**
 * The ExternalKdc controller. Runs until interrupted. Until the first ExternalKdc exists it watches only that kind,
 * so a cluster without one does not pay for the other watches.
 */
export const runExternalKdcController = (
  options: ExternalKdcOptions,
): Effect.Effect<never, KubeError, Kube | KdcClients | RealmRegistry | Claims | Events | FileSystem> =>
  Effect.gen(function* () {
    const servers = yield* makeServerCache(options);
    yield* warnIfUnserved(servers);
    yield* untilOneExists(servers);
    const services = Layer.mergeAll(
      ClientTemplate.layer(options.kdcImage),
      OwnedObjects.layer(EXTERNAL_KDC),
      Sessions.layer,
    ).pipe(Layer.provideMerge(Caches.layer(servers, options)));
    return yield* Effect.provide(run(options), services);
  }).pipe(Effect.scoped);
