import { Array as Arr, Predicate } from "effect";
import type { StoredExternalKdc } from "../../api/external-kdc.ts";
import type { StoredKrbServer } from "../../api/krb-server.ts";
import type { StoredPrincipals } from "../../api/principals.ts";
import { type ServerKey, serverInStatus, type ServerKind, splitServerKey } from "../../api/servers.ts";
import { unverifiedRecordOf } from "../../controllers/principals/secrets/record.ts";
import { type ParsedSpec, validSpecOf } from "../../controllers/principals/spec/parse.ts";
import { typeName } from "../../kerberos/encryption-types.ts";
import type { Secret } from "../../kube/kind.ts";
import { keyOf, refOf } from "../../kube/object.ts";
import { ownerOf } from "../selection.ts";

export interface Readiness {
  readonly state: "Ready" | "Reconciling" | "Stalled" | "Pending" | "Missing" | "Unknown";
  readonly reason?: string;
  readonly message?: string;
  readonly suspended?: boolean;
}

export type StoredServer = StoredKrbServer | StoredExternalKdc;

export const readinessOf = ({ metadata, spec, status }: StoredServer | StoredPrincipals): Readiness => {
  const suspended = (spec as { suspend?: unknown } | undefined)?.suspend === true;
  const ready = status?.conditions?.find(({ type }) => type === "Ready");
  if (!ready || status?.observedGeneration !== metadata.generation) {
    const message =
      "The operator has not acted on this spec. If that lasts, see that it runs and watches this namespace.";
    return { state: "Pending", reason: "NotObserved", message, suspended };
  }
  const stalled = status?.conditions?.some(({ type }) => type === "Stalled");
  const unready = stalled ? "Stalled" : "Reconciling";
  return {
    state: ready.status === "True" ? "Ready" : unready,
    reason: ready.reason,
    message: ready.message,
    suspended,
  };
};

const reportedServerOf = ({ status }: StoredPrincipals): ServerKey =>
  status?.boundServer ?? serverInStatus(status);

/** The commands do not know the operator's default server, so the status stands in for it. */
export const specOf = (object: StoredPrincipals): ParsedSpec | undefined =>
  validSpecOf(object, reportedServerOf(object));

/** Empty if neither a valid spec nor the status names one. */
export const serverOf = (object: StoredPrincipals): ServerKey =>
  specOf(object)?.server ?? reportedServerOf(object);

const secretReport = (secret: Secret) => ({
  name: secret.metadata.name,
  namespace: secret.metadata.namespace,
  principals: (unverifiedRecordOf(secret)?.principals ?? []).map(
    ({ name, version, type, life, keytabs, passwords }) => ({
      name,
      version,
      encryptionType: typeName(type),
      stagedVersion: life.staged?.version,
      source: life.source,
      disabled: life.disabled,
      keytabs: keytabs ?? [],
      passwords: passwords ?? [],
    }),
  ),
});
export type SecretReport = ReturnType<typeof secretReport>;

const objectReport = (object: StoredPrincipals, secrets: ReadonlyArray<Secret>) => ({
  name: object.metadata.name,
  namespace: object.metadata.namespace,
  ...readinessOf(object),
  rotation: object.status?.rotation,
  problems: object.status?.problems ?? [],
  warnings: object.status?.warnings,
  secrets: secrets.map(secretReport),
});
export type ObjectReport = ReturnType<typeof objectReport>;

/** A server that is named, but does not exist or may not be read. */
export type UnreadServer = "Missing" | "Unknown";

const krbServerReport = ({ status }: StoredKrbServer) => ({
  replicas: status?.replicas ?? 0,
  readyReplicas: status?.readyReplicas ?? 0,
  rotation: status?.rotation,
  failover: status?.failover,
  backup: status?.backup,
});

const externalKdcReport = ({ spec, status }: StoredExternalKdc) => ({
  type: (["mit", "activeDirectory"] as const).find((field) => Predicate.hasProperty(spec, field)),
  address: status?.address,
});

const serverReport = (kind: ServerKind, server: StoredServer) => ({
  ...readinessOf(server),
  realm: (server.spec as { realm?: string } | undefined)?.realm,
  ...(kind === "KrbServer" ? krbServerReport(server) : externalKdcReport(server)),
  warnings: server.status?.warnings,
  unclaimed: server.status?.unclaimed,
});

export interface ServerReport
  extends
    Readiness,
    Partial<Omit<ReturnType<typeof serverReport>, keyof Readiness>>,
    Partial<ReturnType<typeof krbServerReport>>,
    Partial<ReturnType<typeof externalKdcReport>> {
  readonly kind: ServerKind;
  readonly name: string;
  readonly namespace?: string;
  readonly principals: ReadonlyArray<ObjectReport>;
}

export interface Report {
  readonly servers: ReadonlyArray<ServerReport>;
  /** Secrets whose Principals object was deleted. */
  readonly retainedSecrets: ReadonlyArray<SecretReport>;
}

export const reportOf = (
  servers: ReadonlyMap<ServerKey, StoredServer | UnreadServer>,
  objects: ReadonlyArray<StoredPrincipals>,
  secrets: ReadonlyArray<Secret>,
): Report => {
  const byOwner = Arr.groupBy(secrets, ownerOf);
  const byServer = Arr.groupBy(objects, serverOf);
  const owners = new Set(objects.map(({ metadata }) => keyOf(metadata)));
  return {
    servers: [...servers]
      .map(([id, server]) => ({ id, server, ...splitServerKey(id) }))
      // A script that takes the first server of a name finds the KrbServer.
      .toSorted((a, b) => a.key.localeCompare(b.key) || b.kind.localeCompare(a.kind))
      .map(({ id, server, kind, key }) => ({
        kind,
        ...refOf(key),
        ...(typeof server === "string" ? { state: server } : serverReport(kind, server)),
        principals: (byServer[id] ?? []).map((object) =>
          objectReport(object, byOwner[keyOf(object.metadata)] ?? []),
        ),
      })),
    retainedSecrets: secrets.filter((secret) => !owners.has(ownerOf(secret))).map(secretReport),
  };
};
