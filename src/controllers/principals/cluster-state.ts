import { type Duration, Effect, Either } from "effect";
import {
  credentialSecretsOf,
  decodeExternalKdcSpec,
  ExternalKdcs,
  type StoredExternalKdc,
} from "../../api/external-kdc.ts";
import { decodeKrbServerSpec, KrbServers, type StoredKrbServer } from "../../api/krb-server.ts";
import { MANAGED_BY_LABEL, MANAGER, SERVER_LABEL } from "../../api/names.ts";
import { Principalss, type StoredPrincipals } from "../../api/principals.ts";
import type { ServerKey } from "../../api/servers.ts";
import { type Kind, Namespace, Secret, StatefulSet } from "../../kube/kind.ts";
import { keyOf, type ObjectKey, type ObjectMeta } from "../../kube/object.ts";
import { mayHaveGrant } from "../../realm/grants.ts";
import type { IndexedRealm, Realm } from "../../realm/realm.ts";
import { makeCache, startCache } from "../../runtime/cache.ts";
import type { KeytabSecret } from "./secrets/keytab-secret.ts";
import { EVERYWHERE, RecordIndex } from "./secrets/record-index.ts";
import { indexKeys, lookupKeys } from "./spec/hosts.ts";
import { fallbackServerOf, type ParsedSpec, validSpecOf } from "./spec/parse.ts";

export interface PrincipalsOptions {
  /** Default: all. */
  readonly namespaces: ReadonlyArray<string> | undefined;
  readonly serverNamespaces: ReadonlyArray<string> | undefined;
  /** For an object that names no server, and has never had one. */
  readonly defaultServer?: ServerKey;
  /** The image of a server without `spec.image`. */
  readonly kdcImage?: string;
  readonly resyncInterval: Duration.Duration;
  readonly clusterDomain: string;
  /** How long an object must be gone, without its finalizer having run, before its principals are revoked. */
  readonly orphanGrace: Duration.Duration;
}

/** A Principals as the cache has it. `parsed` is absent if its spec is not valid. */
export interface CachedPrincipals extends StoredPrincipals {
  readonly parsed?: ParsedSpec;
}

/** Versions of one generation share their spec, so it is parsed and planned once. */
const withParsedSpec =
  (defaultServer: ServerKey | undefined) =>
  (object: StoredPrincipals, cached: CachedPrincipals | undefined): CachedPrincipals => {
    const versionOf = (one: StoredPrincipals): string => {
      const { uid, generation, labels } = one.metadata;
      return `${uid} ${generation} ${labels?.[SERVER_LABEL]} ${fallbackServerOf(one, defaultServer)}`;
    };
    return cached && versionOf(cached) === versionOf(object)
      ? { ...object, spec: cached.spec, parsed: cached.parsed }
      : { ...object, parsed: validSpecOf(object, fallbackServerOf(object, defaultServer)) };
  };

/** An index of names in the object's own namespace. */
const local =
  (names: (parsed: ParsedSpec) => ReadonlyArray<string>) =>
  ({ parsed, metadata }: CachedPrincipals): ReadonlyArray<string> =>
    parsed ? names(parsed).map((name) => `${metadata.namespace}/${name}`) : [];

/** The Secrets that a server makes or reads, whether or not they exist yet. */
const secretsOfKrbServer = ({ metadata, spec: stored }: StoredKrbServer): ReadonlyArray<ObjectKey> => {
  const spec = Either.getOrUndefined(decodeKrbServerSpec(stored));
  return [
    ...["realm", "realm-state", "admin", "kdc"].map((suffix) => `${metadata.name}-${suffix}`),
    ...(spec?.realmSecretRef ? [spec.realmSecretRef.name] : []),
    ...(spec?.trusts ?? []).map((trust) => trust.passwordSecretRef.name),
  ].map((name) => `${metadata.namespace}/${name}`);
};

const secretsOfExternalKdc = ({ metadata, spec: stored }: StoredExternalKdc): ReadonlyArray<ObjectKey> => {
  const spec = Either.getOrUndefined(decodeExternalKdcSpec(stored));
  return [
    spec?.realmSecretRef?.name ?? `${metadata.name}-realm`,
    ...(spec ? credentialSecretsOf(spec) : []),
  ].map((name) => `${metadata.namespace}/${name}`);
};

const identity = ({ name, namespace, uid, resourceVersion, labels }: ObjectMeta): ObjectMeta => ({
  name,
  namespace,
  uid,
  resourceVersion,
  labels,
});

const SHARED_CONFS = 64;

/** All Secrets of a realm have the same krb5.conf, which is most of their size, so memory has it once. */
const sharingKrb5Conf = (): ((secret: Secret) => Secret) => {
  const texts = new Map<string, string>();
  return (secret) => {
    const conf = secret.data?.["krb5.conf"];
    if (conf === undefined) return secret;
    if (texts.size >= SHARED_CONFS) texts.clear();
    if (!texts.has(conf)) texts.set(conf, conf);
    return { ...secret, data: { ...secret.data, "krb5.conf": texts.get(conf)! } };
  };
};

const makeCaches = (
  { namespaces, serverNamespaces, resyncInterval, defaultServer }: PrincipalsOptions,
  records: RecordIndex,
) =>
  Effect.all(
    {
      objects: startCache(Principalss as Kind<CachedPrincipals>, {
        namespaces,
        resyncInterval,
        slim: withParsedSpec(defaultServer),
        indexes: {
          server: ({ parsed }) => (parsed ? [parsed.server] : []),
          principal: local(({ spec }) =>
            spec.list.flatMap(({ name, hosts }) => indexKeys(name.split("@", 1)[0]!, hosts)),
          ),
          secret: local(({ targets, passwordSecrets }) => [...targets, ...passwordSecrets]),
          statefulSet: local(({ statefulSets }) => statefulSets),
          namespace: ({ metadata }) => [metadata.namespace!],
        },
      }),
      secrets: startCache(Secret, {
        namespaces,
        resyncInterval,
        labelSelector: `${MANAGED_BY_LABEL}=${MANAGER}`,
        slim: sharingKrb5Conf(),
        indexes: records.indexes,
      }),
      servers: Effect.all(
        {
          KrbServer: makeCache(KrbServers, {
            namespaces: serverNamespaces ?? namespaces,
            resyncInterval,
            indexes: { secret: secretsOfKrbServer },
          }),
          // Optional, so that an operator with the roles or CRDs of release 1 still starts.
          ExternalKdc: makeCache(ExternalKdcs, {
            namespaces: serverNamespaces ?? namespaces,
            resyncInterval,
            optional: true,
            indexes: { secret: secretsOfExternalKdc },
          }),
        },
        { concurrency: "unbounded" },
      ),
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

const makeClusterState = (options: PrincipalsOptions) =>
  Effect.gen(function* () {
    const records = new RecordIndex();
    const caches = yield* makeCaches(options, records);
    const { objects, secrets, servers, namespaces } = caches;

    const namespace = (name: string) => {
      const metadata = namespaces.failure() ? undefined : namespaces.get(name)?.metadata;
      return metadata && { uid: metadata.uid!, labels: metadata.labels ?? {} };
    };
    /** The Secrets whose record names the object as their owner. */
    const secretsOf = (object: ObjectKey): ReadonlyArray<KeytabSecret> =>
      secrets.byIndex("owner", object).map(records.read);

    return {
      ...caches,
      /** Nothing may be read from `objects` or `secrets` before this has succeeded. */
      filled: Effect.zipRight(objects.filled, secrets.filled),
      options,
      records,
      /** The objects whose finalizer has started. Until then it is not known whether they retain their principals. */
      finalizing: new WeakMap<CachedPrincipals, { readonly retain: boolean }>(),
      namespace,
      secretsOf,

      isVisible: (name: string): boolean =>
        objects.listedAt(name) !== undefined && !objects.failure(name) && !secrets.failure(name),

      /** A Principals can neither write nor read a Secret that a server uses. */
      isServerSecret: (secret: ObjectKey): boolean =>
        Object.values(servers).some((cache) => cache.keysByIndex("secret", secret).length > 0),

      /** The objects in a namespace whose spec may ask for the principal. */
      candidatesFor: (namespace: string, name: string): ReadonlyArray<ObjectKey> => [
        ...new Set(
          lookupKeys(name).flatMap((value) => objects.keysByIndex("principal", `${namespace}/${value}`)),
        ),
      ],

      /** The principals that an object has in a realm, according to its Secrets or to the KDC. */
      principalsOf: ({ realm, owners }: IndexedRealm, object: ObjectKey): ReadonlyArray<string> => [
        ...new Set([
          ...secretsOf(object).flatMap((secret) => secret.namesIn(realm.keys)),
          ...owners.ownedBy(object),
        ]),
      ],

      /** Indexes the deflated records that could not be read until this realm's keys and grants were known. */
      indexRecords: ({ keys, server }: Realm, where = EVERYWHERE): void => {
        if (keys.masterOnly) return;
        records.addRealm({
          keys,
          mayHaveGrant: (name) => mayHaveGrant(server, name, namespace(name)?.labels),
        });
        for (const secret of secrets.byIndex("deflated", where)) {
          if (!records.isIndexed(secret)) secrets.reindex(keyOf(secret.metadata));
        }
      },
    };
  });

/** The caches that the Principals controller reads. It waits until they are `filled`, so it never sees half a cluster. */
export class ClusterState extends Effect.Service<ClusterState>()("ClusterState", {
  scoped: makeClusterState,
}) {}
