import { type Duration, Effect, type Scope } from "effect";
import { KrbServers, type StoredKrbServer } from "../../api/krb-server.ts";
import { MANAGED_BY_LABEL, MANAGER } from "../../api/names.ts";
import { Principalss, type StoredPrincipals } from "../../api/principals.ts";
import type { KubeError } from "../../kube/errors.ts";
import { Namespace, Secret, StatefulSet } from "../../kube/kind.ts";
import type { Kube } from "../../kube/kube.ts";
import type { KubeObject, ObjectKey, ObjectMeta } from "../../kube/object.ts";
import { type Cache, makeCache } from "../../runtime/cache.ts";
import { RecordIndex, type SecretIndex } from "./secrets/record-index.ts";
import { indexKeys, lookupKeys } from "./spec/hosts.ts";
import { type ParsedSpec, validSpecOf } from "./spec/parse.ts";

export interface PrincipalsOptions {
  /** Default: all. */
  readonly namespaces: ReadonlyArray<string> | undefined;
  readonly serverNamespaces: ReadonlyArray<string> | undefined;
  readonly resyncInterval: Duration.Duration;
  readonly clusterDomain: string;
  /** How long an object must be gone, without its finalizer having run, before its principals are revoked. */
  readonly orphanGrace: Duration.Duration;
}

/** What the cluster holds, as far as principals are concerned. */
export interface Sources {
  readonly objects: Cache<StoredPrincipals, "server" | "principal" | "secret" | "statefulSet" | "namespace">;
  readonly secrets: Cache<Secret, SecretIndex>;
  readonly records: RecordIndex;
  readonly servers: Cache<StoredKrbServer, "namespace">;
  readonly statefulSets: Cache<StatefulSet>;
  readonly namespaces: Cache<Namespace>;
}

const local =
  (names: (reading: ParsedSpec) => ReadonlyArray<string>) =>
  (object: StoredPrincipals): ReadonlyArray<string> => {
    const reading = validSpecOf(object);
    return reading ? names(reading).map((name) => `${object.metadata.namespace}/${name}`) : [];
  };

/** The objects in a namespace whose spec may ask for the principal. */
export const candidatesFor = (
  { objects }: Sources,
  namespace: string,
  name: string,
): ReadonlyArray<ObjectKey> => [
  ...new Set(lookupKeys(name).flatMap((value) => objects.keysByIndex("principal", `${namespace}/${value}`))),
];

export const secretsHolding = ({ secrets }: Sources, realmId: string, name: string): ReadonlyArray<Secret> =>
  secrets.byIndex("principal", `${realmId}/${name}`);

const byNamespace = ({ metadata }: KubeObject): ReadonlyArray<string> => [metadata.namespace ?? ""];

const identity = ({ name, namespace, uid, resourceVersion, labels }: ObjectMeta): ObjectMeta => ({
  name,
  namespace,
  uid,
  resourceVersion,
  labels,
});

/** Versions of one generation share their `spec`, so it is decoded and planned once. */
const sharingSpec = (object: StoredPrincipals, cached: StoredPrincipals | undefined): StoredPrincipals => {
  const { uid, generation } = object.metadata;
  return cached && cached.metadata.uid === uid && cached.metadata.generation === generation
    ? { ...object, spec: cached.spec }
    : object;
};

const SHARED_TEXTS = 64;
const texts = new Map<string, string>();

/** All Secrets of a realm have the same krb5.conf, which is most of their size, so it is held once. */
const sharingConf = (secret: Secret): Secret => {
  const conf = secret.data?.["krb5.conf"];
  if (conf === undefined) return secret;
  if (texts.size >= SHARED_TEXTS) texts.clear();
  if (!texts.has(conf)) texts.set(conf, conf);
  return { ...secret, data: { ...secret.data, "krb5.conf": texts.get(conf)! } };
};

export const makeSources = (
  options: PrincipalsOptions,
): Effect.Effect<Sources, KubeError, Kube | Scope.Scope> => {
  const { namespaces, resyncInterval } = options;
  const records = new RecordIndex();
  return Effect.all(
    {
      records: Effect.succeed(records),
      objects: makeCache(Principalss, {
        namespaces,
        resyncInterval,
        slim: sharingSpec,
        indexes: {
          server: (object) => [validSpecOf(object)?.server ?? []].flat(),
          principal: local(({ spec }) =>
            spec.list.flatMap(({ name, hosts }) => indexKeys(name.split("@", 1)[0]!, hosts)),
          ),
          secret: local(({ targets, passwordSecrets }) => [...targets, ...passwordSecrets]),
          statefulSet: local(({ statefulSets }) => statefulSets),
          namespace: byNamespace,
        },
      }),
      secrets: makeCache(Secret, {
        namespaces,
        resyncInterval,
        labelSelector: `${MANAGED_BY_LABEL}=${MANAGER}`,
        slim: sharingConf,
        indexes: records.indexes,
      }),
      servers: makeCache(KrbServers, {
        namespaces: options.serverNamespaces ?? namespaces,
        resyncInterval,
        indexes: { namespace: byNamespace },
      }),
      statefulSets: makeCache(StatefulSet, {
        namespaces,
        resyncInterval,
        optional: true,
        slim: ({ metadata, spec }) => ({
          metadata: identity(metadata),
          spec: {
            replicas: spec?.replicas,
            serviceName: spec?.serviceName,
            ordinals: spec?.ordinals,
            selector: {},
            template: {},
          },
        }),
      }),
      namespaces: makeCache(Namespace, {
        resyncInterval,
        optional: true,
        slim: ({ metadata }) => ({ metadata: identity(metadata) }),
      }),
    },
    { concurrency: "unbounded" },
  );
};
