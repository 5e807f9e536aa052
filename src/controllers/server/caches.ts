import { Context, type Duration, Effect, Either, type Scope } from "effect";
import {
  decodeKrbServerSpec,
  type KrbServer,
  KrbServers,
  type StoredKrbServer,
} from "../../api/krb-server.ts";
import { KDC_LABEL } from "../../api/names.ts";
import {
  MAX_REPLICAS,
  namesOf,
  primaryPod,
  replicaPods,
  type Role,
  volumeClaimName,
} from "../../backends/managed/names.ts";
import { controls, type Kdc } from "../../backends/managed/pods.ts";
import { realmSecretRef } from "../../backends/managed/realm-secret.ts";
import type { KubeError } from "../../kube/errors.ts";
import {
  ConfigMap,
  type Kind,
  PersistentVolumeClaim,
  Pod,
  PodDisruptionBudget,
  Secret,
  Service,
  StatefulSet,
} from "../../kube/kind.ts";
import type { Kube } from "../../kube/kube.ts";
import { keyOf, type KubeObject, type ObjectKey } from "../../kube/object.ts";
import { type Cache, makeCache } from "../../runtime/cache.ts";

/** What servers are made of. Only objects with our label are held. */
export interface OwnedCaches {
  readonly secrets: Cache<Secret>;
  readonly configMaps: Cache<ConfigMap>;
  readonly services: Cache<Service>;
  readonly statefulSets: Cache<StatefulSet>;
  readonly disruptionBudgets: Cache<PodDisruptionBudget>;
  readonly pods: Cache<Pod>;
  readonly claims: Cache<PersistentVolumeClaim>;
}

export interface ServerCaches {
  /** Indexed by the keys of the Secrets that each reads. */
  readonly servers: Cache<StoredKrbServer, "secret">;
  readonly owned: OwnedCaches;
}

export class Caches extends Context.Tag("ServerCaches")<Caches, ServerCaches>() {}

export interface CacheScope {
  readonly namespaces: ReadonlyArray<string> | undefined;
  readonly resyncInterval: Duration.DurationInput;
}

const secretsRead = ({ metadata, spec: stored }: StoredKrbServer): ReadonlyArray<ObjectKey> =>
  Either.match(decodeKrbServerSpec(stored), {
    onLeft: () => [],
    onRight: (spec) =>
      [
        realmSecretRef({ metadata, spec }),
        ...(spec.trusts ?? []).map((trust) => trust.passwordSecretRef),
      ].map(({ name }) => keyOf({ namespace: metadata.namespace, name })),
  });

export const makeCaches = ({
  namespaces,
  resyncInterval,
}: CacheScope): Effect.Effect<ServerCaches, KubeError, Kube | Scope.Scope> => {
  // Optional, so that a missing right shows on the servers instead of stopping the operator.
  const part = <A extends KubeObject>(kind: Kind<A>) =>
    makeCache(kind, { namespaces, resyncInterval, labelSelector: KDC_LABEL, optional: true });
  const owned = {
    secrets: part(Secret),
    configMaps: part(ConfigMap),
    services: part(Service),
    statefulSets: part(StatefulSet),
    disruptionBudgets: part(PodDisruptionBudget),
    pods: part(Pod),
    claims: part(PersistentVolumeClaim),
  };
  return Effect.all(
    {
      servers: makeCache(KrbServers, { namespaces, resyncInterval, indexes: { secret: secretsRead } }),
      owned: Effect.all(owned, { concurrency: "unbounded" }),
    },
    { concurrency: "unbounded" },
  );
};

export const eachCache = (
  owned: OwnedCaches,
): ReadonlyArray<Pick<Cache<KubeObject>, "changes" | "failure">> => Object.values(owned);

/** The server that an object is labelled for. */
export const serverKeys = ({ metadata: { namespace, labels } }: KubeObject): ReadonlyArray<ObjectKey> =>
  labels?.[KDC_LABEL] ? [keyOf({ namespace, name: labels[KDC_LABEL] })] : [];

/** The cached object of that name, if it is this server's. */
export const getOwned = <A extends KubeObject>(
  cache: Pick<Cache<A>, "get">,
  { metadata }: KubeObject,
  name: string,
): A | undefined => {
  const object = cache.get(keyOf({ namespace: metadata.namespace, name }));
  return object?.metadata.labels?.[KDC_LABEL] === metadata.name ? object : undefined;
};

const kdcOf = (owned: OwnedCaches, server: KubeObject, role: Role, name: string): Kdc => {
  const set = getOwned(owned.statefulSets, server, namesOf(server.metadata.name)[role]);
  const pod = getOwned(owned.pods, server, name);
  const claim = getOwned(owned.claims, server, volumeClaimName(role, name));
  return { name, role, set, claim, pod: pod && controls(set, pod) ? pod : undefined };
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

/** All of a server's KDC pods, also those that it no longer asks for. */
export const podsOf = (owned: OwnedCaches, server: KubeObject): ReadonlyArray<Pod> =>
  [primaryOf(owned, server), ...replicasOf(owned, server, MAX_REPLICAS)].flatMap(({ pod }) => pod ?? []);
