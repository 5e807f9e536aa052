import type { StoredKrbServer } from "../../api/krb-server.ts";
import { MASTER } from "../../kerberos/realm-keys.ts";
import type { KdcEntry } from "./entries.ts";

/** Of several that apply, the first counts. `unknown` is only for an ExternalKdc. */
export const STATES = [
  "denied",
  "revoked",
  "disabled",
  "expired",
  "locked",
  "must-change-password",
  "enabled",
  "unknown",
] as const;
export type State = (typeof STATES)[number];

/** `origin` says who manages the principal: a Principals object, the server itself, or an administrator. */
export interface Owner {
  readonly origin: "Principals" | "HandMade" | "Realm";
  readonly namespace?: string;
  readonly object?: string;
}

/** MIT's rule. An unlock reaches a replica only as its time, so the count of failures there stays. */
const isLocked = ({ lockout, failures, lastFailureAt = 0, unlockedAt = 0 }: KdcEntry, now: number): boolean =>
  lockout !== undefined &&
  lockout.maxFailures > 0 &&
  failures >= lockout.maxFailures &&
  lastFailureAt > unlockedAt &&
  (lockout.duration === 0 || lastFailureAt + lockout.duration > now);

/** What the KDC does with a login now. The operator's state only tells why tickets are refused. */
export const stateOf = (entry: KdcEntry, now: number): State => {
  const { state, expiresAt = Infinity, passwordExpiresAt = Infinity } = entry;
  if (!entry.allowsTickets) return state?.denied ? "denied" : state?.revokedAt ? "revoked" : "disabled";
  if (expiresAt < now) return "expired";
  if (isLocked(entry, now)) return "locked";
  return entry.mustChangePassword || passwordExpiresAt < now ? "must-change-password" : "enabled";
};

export const ownerOf = ({ name, system, namespace, state }: KdcEntry): Owner => {
  if (system !== undefined || name === MASTER) return { origin: "Realm" };
  return namespace
    ? { origin: "Principals", namespace, object: state?.holder ?? undefined }
    : { origin: "HandMade" };
};

export const ownerText = ({ origin, namespace, object }: Owner): string => {
  if (origin !== "Principals") return origin === "Realm" ? "(realm)" : "(hand-made)";
  return object ? `${namespace}/${object}` : (namespace ?? "?");
};

/** Whether its keys come from the realm Secret, and so change when the realm rotates. */
export const hasRealmKey = (entry: KdcEntry): boolean =>
  ownerOf(entry).origin === "Realm" && entry.system !== "trust";

/**
 * When the active key was made. The KDC knows only when it was written, which after a lost volume is later. So the
 * operator's own time counts if it is earlier, unless someone else may have set the key.
 */
export const keyTimeOf = (entry: KdcEntry, { metadata, status }: StoredKrbServer): number | undefined => {
  const { key, state, keyWrittenAt } = entry;
  if (!key) return undefined;
  if (!entry.isLastWrittenByOperator || state?.source === "initial") return keyWrittenAt;
  const madeAt = hasRealmKey(entry)
    ? Date.parse(status?.rotation?.lastTime ?? metadata.creationTimestamp!)
    : state?.keyedAt;
  return madeAt === undefined ? keyWrittenAt : Math.min(madeAt, keyWrittenAt ?? Infinity);
};
