import { Context, Effect, Either, Layer } from "effect";
import { type KrbServer, KrbServers, type StoredKrbServer } from "../../api/krb-server.ts";
import {
  MAX_REPLICAS,
  namesOf,
  primaryPod,
  replicaPods,
  type Role,
  volumeClaimName,
} from "../../backends/managed/names.ts";
import type { Kdc } from "../../backends/managed/pods.ts";
import type { KubeError } from "../../kube/errors.ts";
import {
  ConfigMap,
  PersistentVolumeClaim,
  Pod,
  PodDisruptionBudget,
  Secret,
  Service,
  StatefulSet,
} from "../../kube/kind.ts";
import type { Kube } from "../../kube/kube.ts";
import { keyOf, type KubeObject, type ObjectKey } from "../../kube/object.ts";
import { makeCache } from "../../runtime/cache.ts";
import { type CacheScope, labelledCaches } from "../../servers/caches.ts";
import { ownedDeleter } from "../../servers/objects/owned-objects.ts";
import { controls } from "../../servers/pods/pod.ts";
import { realmSecretRef } from "../../servers/realm-secret.ts";
import { KRB_SERVER, ownedGetter } from "../../servers/server.ts";
import { decodeServer } from "./validate.ts";

const referencedSecrets = (stored: StoredKrbServer): ReadonlyArray<ObjectKey> => {
  const server = Either.getOrUndefined(decodeServer(stored));
  if (!server) return [];
  const refs = [
    realmSecretRef(server),
    ...(server.spec.trusts ?? []).map((trust) => trust.passwordSecretRef),
  ];
  return refs.map(({ name }) => keyOf({ namespace: server.metadata.namespace, name }));
};

const make = (scope: CacheScope) => {
  const { namespaces, resyncInterval } = scope;
  const labelled = labelledCaches(KRB_SERVER, scope);
  const owned = {
    secrets: labelled(Secret),
    configMaps: labelled(ConfigMap),
    services: labelled(Service),
    statefulSets: labelled(StatefulSet),
    disruptionBudgets: labelled(PodDisruptionBudget),
    pods: labelled(Pod),
    volumeClaims: labelled(PersistentVolumeClaim),
  };
  return Effect.all(
    {
      servers: makeCache(KrbServers, { namespaces, resyncInterval, indexes: { secret: referencedSecrets } }),
      owned: Effect.all(owned, { concurrency: "unbounded" }),
    },
    { concurrency: "unbounded" },
  );
};

/** The KrbServers, indexed by the Secrets that they read, and the objects that are labelled as theirs. */
export class Caches extends Context.Tag("ServerCaches")<
  Caches,
  Effect.Effect.Success<ReturnType<typeof make>>
>() {
  static readonly layer = (scope: CacheScope): Layer.Layer<Caches, KubeError, Kube> =>
    Layer.scoped(Caches, make(scope));
}

export type OwnedCaches = Context.Tag.Service<Caches>["owned"];

export const getOwned = ownedGetter(KRB_SERVER);
export const deleteOwned = ownedDeleter(KRB_SERVER);

const kdcOf = (owned: OwnedCaches, server: KubeObject, role: Role, name: string): Kdc => {
  const set = getOwned(owned.statefulSets, server, namesOf(server.metadata.name)[role]);
  const pod = getOwned(owned.pods, server, name);
  const pvc = getOwned(owned.volumeClaims, server, volumeClaimName(role, name));
  return { name, role, set, pvc, pod: pod && controls(set, pod) ? pod : undefined };
};

export const primaryOf = (owned: OwnedCaches, server: KubeObject): Kdc =>
  kdcOf(owned, server, "primary", primaryPod(server.metadata.name));

export const replicasOf = (owned: OwnedCaches, server: KubeObject, count: number): ReadonlyArray<Kdc> =>
  replicaPods(server.metadata.name, count).map((name) => kdcOf(owned, server, "replica", name));

/** The KDCs that the spec asks for, the primary first. */
export const kdcsOf = (owned: OwnedCaches, server: KrbServer): readonly [Kdc, ...Array<Kdc>] => [
  primaryOf(owned, server),
  ...replicasOf(owned, server, server.spec.replicas - 1),
];

/** Every KDC that the server can have, whether or not the spec still asks for it. */
export const possibleKdcsOf = (owned: OwnedCaches, server: KubeObject): ReadonlyArray<Kdc> => [
  primaryOf(owned, server),
  ...replicasOf(owned, server, MAX_REPLICAS),
];

export const podsOf = (owned: OwnedCaches, server: KubeObject): ReadonlyArray<Pod> =>
  possibleKdcsOf(owned, server).flatMap(({ pod }) => pod ?? []);
