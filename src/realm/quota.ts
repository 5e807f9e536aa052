import { serverTitle } from "../api/servers.ts";
import { type Change, revokes } from "../lifecycle/change.ts";
import type { Failure } from "../lifecycle/failure.ts";
import { type Labels, maxPrincipalsFor } from "./grants.ts";
import type { OwnerIndex } from "./owner-index.ts";
import type { IndexedRealm } from "./realm.ts";

const realmFull = (limit: string): Failure => ({
  reason: "RealmFull",
  message: `the realm has reached its limit of ${limit}. Its owner can remove principals and shorten spec.purgeAfter, or start another realm.`,
});

/** New names may fill half of the backend's capacity, which leaves room for the existing ones to rotate. */
export const realmSizeFailure = ({ size, capacity }: OwnerIndex): Failure | undefined => {
  if (size.principals >= capacity.principals) return realmFull(`${capacity.principals} principals`);
  const limit = capacity.bytes / 2;
  return size.bytes >= limit ? realmFull(`${limit >> 20} MiB for new names`) : undefined;
};

/** Why the namespace may not have `name` as one more principal. */
export const quotaFailure = (
  { realm, owners }: IndexedRealm,
  namespace: string,
  labels: Labels | undefined,
  name: string,
): Failure | undefined => {
  const limit = maxPrincipalsFor(realm.server, namespace, labels, name);
  if (owners.othersIn(namespace, name) < limit) return realmSizeFailure(owners);
  return {
    reason: "QuotaExceeded",
    message: `namespace ${namespace} has reached its limit of ${limit} principals in ${serverTitle(realm.key)}, where revoked ones count until they are purged. Ask its owner to raise maxPrincipals in spec.grants.`,
  };
};

/** An entry grows with each key that it keeps. Past three quarters of the capacity none may, except to be disabled. */
export const growthFailure = ({ size, capacity }: OwnerIndex, change: Change): Failure | undefined => {
  const limit = (capacity.bytes * 3) / 4;
  if (size.bytes < limit || change._tag !== "Update" || revokes(change)) return undefined;
  return capacity.bytesOf(change.after) > capacity.bytesOf(change.before)
    ? realmFull(`${limit >> 20} MiB`)
    : undefined;
};
