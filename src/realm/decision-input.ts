import { randomBytes } from "node:crypto";
import type { DecisionInput } from "../lifecycle/input.ts";
import type { ClaimsService } from "./claims.ts";
import { isDenied, isGranted } from "./grants.ts";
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
  open: IndexedRealm,
  { name, ...given }: Pick<DecisionInput, "name" | "now" | "current" | "createPermit">,
): DecisionInput => ({
  ...given,
  name,
  policy: open.realm,
  keyStrategy: open.realm.backend.keyStrategy,
  copies: claims.copiesOf(open.realm, name),
  claims: (namespace) => claims.claimsOn(open, namespace, name),
  granted: (namespace) => grantOf(claims, open.realm, namespace, name),
  denied: (namespace) => isDenied(open.realm.server, namespace, name),
  overQuota: (namespace) => quotaFailure(open, namespace, claims.namespace(namespace)?.labels, name),
  namespaceUid: (namespace) => claims.namespace(namespace)?.uid,
  objectState: (namespace, object) => claims.objectState(open, namespace, object),
  nonce: () => randomBytes(15).toString("base64url"),
});
