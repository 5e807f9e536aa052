import { type ServerKey, splitServerKey } from "../../api/servers.ts";
import type { Kube } from "../../kube/kube.ts";
import type { KubeObject, ObjectKey } from "../../kube/object.ts";
import type { Claims } from "../../realm/claims.ts";
import type { Realm } from "../../realm/realm.ts";
import type { RealmRegistry, RealmStatus } from "../../realm/registry.ts";
import type { Events } from "../../runtime/events.ts";
import type { ClusterState } from "./cluster-state.ts";
import type { Passwords } from "./passwords.ts";
import type { Planner } from "./planner.ts";
import type { Requeue } from "./requeue.ts";
import type { SecretOwner } from "./secrets/ownership.ts";
import type { SecretWriter } from "./secrets/secret-writer.ts";

/** One reconcile of one Principals. */
export interface Pass {
  readonly key: ObjectKey;
  /** It answers an edit, and so goes ahead of creations and resyncs at the KDC. */
  readonly urgent: boolean;
}

export type PassServices =
  ClusterState | Planner | Passwords | SecretWriter | Requeue | Claims | RealmRegistry | Kube | Events;

/** `Starting` is a server that exists, but whose first pass has not ended. */
export type ServerStatus = RealmStatus | { readonly _tag: "Starting" | "Deleted" };

export const serverStatus = (
  { servers }: ClusterState,
  registry: RealmRegistry,
  server: ServerKey,
): ServerStatus => {
  const { kind, key } = splitServerKey(server);
  const stored = servers[kind].get(key);
  if (!stored || stored.metadata.deletionTimestamp) return { _tag: "Deleted" };
  return registry.statusOf(server) ?? { _tag: "Starting" };
};

export const secretOwnerOf = (
  cluster: ClusterState,
  registry: RealmRegistry,
  { metadata }: KubeObject,
  { keys }: Realm,
): SecretOwner => ({
  object: metadata.name,
  keys,
  isServerSecret: (secret) => cluster.isServerSecret(`${metadata.namespace}/${secret}`),
  isServedBy: (server, realmId) => {
    const status = serverStatus(cluster, registry, server);
    return status._tag === "Available" && status.handle.realm.keys.id === realmId;
  },
});
