import { randomBytes } from "node:crypto";
import type { DecisionInput } from "../lifecycle/input.ts";
import type { ClaimsService } from "./claims.ts";
import { isDenied, isGranted, mayDelegate } from "./grants.ts";
import { quotaFailure } from "./quota.ts";
import type { IndexedRealm, Realm } from "./realm.ts";

/**
 * Undefined where the operator cannot see all of a namespace, so that nothing there is revoked by mistake.
 * A missing grant is certain even then, so a tenant cannot keep its principals by locking the operator out.
 */
export const grantOf = (
  cluster: Pick<ClaimsService, "namespace" | "isVisible">,
  { server }: Realm,
  namespace: string,
  name: string,
): boolean | undefined => {
  const granted = isGranted(server, namespace, cluster.namespace(namespace)?.labels, name);
  return granted && !cluster.isVisible(namespace) ? undefined : granted;
};

/** Collects what the cluster and the realm say about one principal, for `decide`. */
export const decisionInput = (
  claims: ClaimsService,
  indexed: IndexedRealm,
  { name, ...given }: Pick<DecisionInput, "name" | "now" | "current" | "createPermit">,
): DecisionInput => ({
  ...given,
  name,
  realm: indexed.realm,
  keyStrategy: indexed.realm.backend.keyStrategy,
  copies: claims.copiesOf(indexed.realm, name),
  claims: (namespace) => claims.claimsOn(indexed, namespace, name),
  granted: (namespace) => grantOf(claims, indexed.realm, namespace, name),
  mayDelegate: (namespace) =>
    mayDelegate(indexed.realm.server, namespace, claims.namespace(namespace)?.labels, name),
  denied: (namespace) => isDenied(indexed.realm.server, namespace, name),
  overQuota: (namespace) => quotaFailure(indexed, namespace, claims.namespace(namespace)?.labels, name),
  namespaceUid: (namespace) => claims.namespace(namespace)?.uid,
  objectState: (namespace, object) => claims.objectState(indexed, namespace, object),
  nonce: () => randomBytes(15).toString("base64url"),
});
