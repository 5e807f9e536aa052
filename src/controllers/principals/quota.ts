import { keyOf } from "../../kube/object.ts";
import { type Change, revokes } from "../../lifecycle/change.ts";
import type { Failure } from "../../lifecycle/failure.ts";
import { maxPrincipalsFor } from "../../realm/grants.ts";
import { dumpBytesOf, type Ledger } from "./ledger.ts";
import { labelsOf, type View } from "./world.ts";

// The operator reads a realm as one dump, and could revoke nothing in one that is too large to read.
const MAX_REALM_PRINCIPALS = 100_000;
const NO_NEW_NAMES_BYTES = (256 * 1024 * 1024) / 2;
const NO_GROWTH_BYTES = (256 * 1024 * 1024 * 3) / 4;

const realmFull = (limit: string): Failure => ({
  reason: "RealmFull",
  message: `the realm has reached its limit of ${limit}. Its owner can remove principals and shorten spec.purgeAfter, or start another realm.`,
});

export const realmSizeProblem = ({ size }: Ledger): Failure | undefined => {
  if (size.principals >= MAX_REALM_PRINCIPALS) return realmFull(`${MAX_REALM_PRINCIPALS} principals`);
  return size.bytes >= NO_NEW_NAMES_BYTES
    ? realmFull(`${NO_NEW_NAMES_BYTES >> 20} MiB for new names`)
    : undefined;
};

/** Why the namespace may not have `name` as one more principal. */
export const quotaProblem = (
  { world, realm, ledger }: View,
  namespace: string,
  name: string,
): Failure | undefined => {
  const limit = maxPrincipalsFor(realm.server, namespace, labelsOf(world, namespace), name);
  if (ledger.othersIn(namespace, name) < limit) return realmSizeProblem(ledger);
  return {
    reason: "QuotaExceeded",
    message: `namespace ${namespace} has reached its limit of ${limit} principals in KrbServer ${keyOf(realm.server.metadata)}, where revoked ones count until they are purged. Ask its owner to raise maxPrincipals in spec.grants.`,
  };
};

/** Entries also grow, with each key that they keep. Near the end of what can be read, none may, except to be disabled. */
export const growthProblem = ({ size }: Ledger, change: Change): Failure | undefined =>
  size.bytes >= NO_GROWTH_BYTES &&
  change._tag === "Update" &&
  !revokes(change) &&
  dumpBytesOf(change.after) > dumpBytesOf(change.before)
    ? realmFull(`${NO_GROWTH_BYTES >> 20} MiB`)
    : undefined;
