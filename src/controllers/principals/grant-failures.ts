import { serverTitle } from "../../api/servers.ts";
import { type Failure, notGranted } from "../../lifecycle/failure.ts";
import { grantOf } from "../../realm/decision-input.ts";
import { grantedPatterns, isAdmin, isDenied, mayDelegate } from "../../realm/grants.ts";
import type { IndexedRealm } from "../../realm/realm.ts";
import type { ClusterState } from "./cluster-state.ts";
import type { PlannedEntry } from "./spec/plan.ts";

interface Context {
  readonly cluster: ClusterState;
  readonly handle: IndexedRealm;
  readonly namespace: string;
}

const labelsUnknown = (cluster: ClusterState): Failure => {
  const forbidden = cluster.namespaces.failure();
  return forbidden
    ? {
        reason: "Forbidden",
        message: `a grant by namespaceSelector needs this namespace's labels. ${forbidden.message}`,
      }
    : { reason: "NamespaceNotFound", message: "the operator has not yet seen this namespace's labels." };
};

/** Why the server does not let the namespace have this name. */
export const grantFailure = (
  { cluster, handle: { realm }, namespace }: Context,
  name: string,
): Failure | undefined => {
  const { server, key } = realm;
  const granted = grantOf(cluster, realm, namespace, name);
  if (granted === false && isAdmin(server, name)) {
    const message = `it is one of the admins of ${serverTitle(key)}, which only that namespace can claim. Choose another name.`;
    return { reason: "ReservedName", message };
  }
  if (granted === false)
    return notGranted(
      key,
      namespace,
      grantedPatterns(server, namespace, cluster.namespace(namespace)?.labels),
    );
  if (isDenied(server, namespace, name)) {
    const message = `${serverTitle(key)} denies this name, so it cannot log in. Ask its owner to take it out of spec.deny.`;
    return { reason: "Denied", message };
  }
  return granted ? undefined : labelsUnknown(cluster);
};

export const delegationFailure = (
  { cluster, handle: { realm }, namespace }: Context,
  { name, settings }: PlannedEntry,
): Failure | undefined => {
  if (!settings?.okAsDelegate) return undefined;
  const allowed = mayDelegate(realm.server, namespace, cluster.namespace(namespace)?.labels, name);
  if (allowed !== false) return allowed ? undefined : labelsUnknown(cluster);
  const message = `okAsDelegate needs a grant of this name with allowDelegation: true. Remove it, or ask the owner of ${serverTitle(realm.key)} for one.`;
  return { reason: "NotGranted", message };
};
