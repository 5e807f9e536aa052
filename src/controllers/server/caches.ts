import { Context, type Duration, Effect, Either, type Scope } from "effect";
import {
  decodeKrbServerSpec,
  type KrbServer,
  KrbServers,
  type StoredKrbServer,
} from "../../api/krb-server.ts";
import { KDC_LABEL } from "../../api/names.ts";
import {
  claimOf,
  MAX_REPLICAS,
  namesOf,
  primaryPod,
  replicaPods,
  type Role,
} from "../../backends/managed/names.ts";
import { controls, type Member } from "../../backends/managed/pods.ts";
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
export interface Parts {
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
  readonly parts: Parts;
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
  const parts = {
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
      parts: Effect.all(parts, { concurrency: "unbounded" }),
    },
    { concurrency: "unbounded" },
  );
};

export const eachCache = (parts: Parts): ReadonlyArray<Pick<Cache<KubeObject>, "changes" | "failure">> =>
  Object.values(parts);

/** The server that an object is labelled for. */
export const serverKeys = ({ metadata: { namespace, labels } }: KubeObject): ReadonlyArray<ObjectKey> =>
  labels?.[KDC_LABEL] ? [keyOf({ namespace, name: labels[KDC_LABEL] })] : [];

/** The cached object of that name, if it is this server's. */
export const partOf = <A extends KubeObject>(
  cache: Pick<Cache<A>, "get">,
  { metadata }: KubeObject,
  name: string,
): A | undefined => {
  const object = cache.get(keyOf({ namespace: metadata.namespace, name }));
  return object?.metadata.labels?.[KDC_LABEL] === metadata.name ? object : undefined;
};

const memberOf = (parts: Parts, server: KubeObject, role: Role, name: string): Member => {
  const set = partOf(parts.statefulSets, server, namesOf(server.metadata.name)[role]);
  const pod = partOf(parts.pods, server, name);
  const claim = partOf(parts.claims, server, claimOf(role, name));
  return { name, role, set, claim, pod: pod && controls(set, pod) ? pod : undefined };
};

export const primaryOf = (parts: Parts, server: KubeObject): Member =>
  memberOf(parts, server, "primary", primaryPod(server.metadata.name));

export const replicasOf = (parts: Parts, server: KubeObject, count: number): ReadonlyArray<Member> =>
  replicaPods(server.metadata.name, count).map((name) => memberOf(parts, server, "replica", name));

/** The KDCs that the spec asks for, the primary first. */
export const membersOf = (parts: Parts, server: KrbServer): readonly [Member, ...Array<Member>] => [
  primaryOf(parts, server),
  ...replicasOf(parts, server, server.spec.replicas - 1),
];

/** All of a server's KDC pods, also those that it no longer asks for. */
export const podsOf = (parts: Parts, server: KubeObject): ReadonlyArray<Pod> =>
  [primaryOf(parts, server), ...replicasOf(parts, server, MAX_REPLICAS)].flatMap(({ pod }) => pod ?? []);
