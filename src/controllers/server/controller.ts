import type { FileSystem } from "@effect/platform/FileSystem";
import { Effect, Layer, Stream } from "effect";
import { OWNER_LABEL } from "../../api/names.ts";
import type { Kadmin } from "../../backends/managed/kadmin/kadmin.ts";
import type { KubeError } from "../../kube/errors.ts";
import { Secret } from "../../kube/kind.ts";
import type { Kube } from "../../kube/kube.ts";
import type { RealmRegistry } from "../../realm/registry.ts";
import { runController } from "../../runtime/controller.ts";
import type { Events } from "../../runtime/events.ts";
import { watchKeys } from "../../runtime/key-watch.ts";
import { keysFrom } from "../../runtime/triggers.ts";
import { Caches, type CacheScope, eachCache, serverKeys } from "./caches.ts";
import { PrimarySessions } from "./database/sessions.ts";
import { OwnedObjects } from "./objects/owned-objects.ts";
import { reconcile } from "./reconcile.ts";
import { KdcTemplate } from "./render/kdc-template.ts";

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
): Effect.Effect<never, KubeError, Kube | Kadmin | RealmRegistry | Events | FileSystem> =>
  Effect.gen(function* () {
    const { servers, owned } = yield* Caches;
    // There can be thousands of keytab Secrets, so this watch leaves them out. A resync finds their changes.
    const others = watchKeys(Secret, { namespaces: options.namespaces, labelSelector: `!${OWNER_LABEL}` });
    const referencedSecrets = Stream.mapConcat(others, (event) =>
      event._tag === "Changed" ? servers.keysByIndex("secret", event.key) : servers.keys(),
    );
    return yield* runController({
      name: "krbserver",
      cache: servers,
      triggers: [
        ...eachCache(owned).map((cache) => keysFrom(cache, serverKeys)),
        referencedSecrets,
        (yield* PrimarySessions).requeues,
      ],
      concurrency: CONCURRENCY,
      reconcile: (key) => reconcile(key, options.clusterDomain),
    });
  }).pipe(
    Effect.provide(
      Layer.mergeAll(KdcTemplate.layer(options.kdcImage), OwnedObjects.layer, PrimarySessions.layer).pipe(
        Layer.provideMerge(Caches.layer(options)),
      ),
    ),
  );
