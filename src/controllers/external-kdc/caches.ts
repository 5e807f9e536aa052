import { Context, Effect, Either, Layer, type Scope } from "effect";
import { credentialSecretsOf, ExternalKdcs, type StoredExternalKdc } from "../../api/external-kdc.ts";
import type { KubeError } from "../../kube/errors.ts";
import { ConfigMap, Pod, Secret, StatefulSet } from "../../kube/kind.ts";
import type { Kube } from "../../kube/kube.ts";
import { keyOf, type KubeObject, type ObjectKey } from "../../kube/object.ts";
import { type Cache, makeCache } from "../../runtime/cache.ts";
import { type CacheScope, labelledCaches } from "../../servers/caches.ts";
import { ownedDeleter } from "../../servers/objects/owned-objects.ts";
import { controls, type ServerPod } from "../../servers/pods/pod.ts";
import { realmSecretRef } from "../../servers/realm-secret.ts";
import { EXTERNAL_KDC, ownedGetter } from "../../servers/server.ts";
import { namesOf } from "./names.ts";
import { decodeServer } from "./validate.ts";

const referencedSecrets = (stored: StoredExternalKdc): ReadonlyArray<ObjectKey> => {
  const server = Either.getOrUndefined(decodeServer(stored));
  const names = server ? [realmSecretRef(server).name, ...credentialSecretsOf(server.spec)] : [];
  return names.map((name) => keyOf({ namespace: stored.metadata.namespace, name }));
};

export type ServerCache = Cache<StoredExternalKdc, "secret">;

/** Optional, so that an operator with the roles or the CRDs of release 1 still serves KrbServers. */
export const makeServerCache = ({
  namespaces,
  resyncInterval,
}: CacheScope): Effect.Effect<ServerCache, KubeError, Kube | Scope.Scope> =>
  makeCache(ExternalKdcs, {
    namespaces,
    resyncInterval,
    optional: true,
    indexes: { secret: referencedSecrets },
  });

const makeOwned = (scope: CacheScope) => {
  const labelled = labelledCaches(EXTERNAL_KDC, scope);
  return Effect.all(
    {
      secrets: labelled(Secret),
      configMaps: labelled(ConfigMap),
      statefulSets: labelled(StatefulSet),
      pods: labelled(Pod),
    },
    { concurrency: "unbounded" },
  );
};

export type OwnedCaches = Effect.Effect.Success<ReturnType<typeof makeOwned>>;

/** The ExternalKdcs, indexed by the Secrets that they read, and the objects that are labelled as theirs. */
export class Caches extends Context.Tag("ExternalKdcCaches")<
  Caches,
  { readonly servers: ServerCache; readonly owned: OwnedCaches }
>() {
  static readonly layer = (servers: ServerCache, scope: CacheScope): Layer.Layer<Caches, KubeError, Kube> =>
    Layer.scoped(
      Caches,
      Effect.map(makeOwned(scope), (owned) => ({ servers, owned })),
    );
}

export const getOwned = ownedGetter(EXTERNAL_KDC);
export const deleteOwned = ownedDeleter(EXTERNAL_KDC);

export const clientPodOf = (owned: OwnedCaches, server: KubeObject): ServerPod => {
  const names = namesOf(server.metadata.name);
  const set = getOwned(owned.statefulSets, server, names.statefulSet);
  const pod = getOwned(owned.pods, server, names.pod);
  return { name: names.pod, role: "client", set, pod: pod && controls(set, pod) ? pod : undefined };
};
