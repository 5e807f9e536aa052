import { createHash } from "node:crypto";
import { Redacted } from "effect";
import type { ExposedPrincipal, RealmRotationStatus } from "../../../api/realm-rotation.ts";
import { markOf } from "../../../backends/managed/system-principals.ts";
import type { Rekey } from "../../../kerberos/generations.ts";
import { keyChangeTime } from "../../../kerberos/principal-codec.ts";
import type { Principal } from "../../../kerberos/principal.ts";
import { MASTER } from "../../../kerberos/realm-keys.ts";
import { type PrincipalState, versionOf } from "../../../lifecycle/state.ts";

const MAX_LISTED = 200;

/** MIT's own principals, whose keys give no access while they are disabled, as it makes them. */
const INTERNAL = [MASTER, "kadmin/history"];

const hashOf = ({ keys: [key] }: Principal): string =>
  createHash("sha256")
    .update(key ? Redacted.value(key.value) : "")
    .digest("base64url")
    .slice(0, 16);

/** A refill writes a trust's principals anew, so their keys are compared, and not the time of their last change. */
export const trustHashes = (principals: Iterable<Principal>): ReadonlyArray<string> =>
  [...principals].filter((principal) => markOf(principal) === "trust").map(hashOf);

const exposureOf = (
  principal: Principal,
  state: PrincipalState | undefined,
  { lockedOutAt = 0, trusts = [] }: Rekey,
): ExposedPrincipal | undefined => {
  const { name } = principal;
  if (state) {
    const { namespace, keyState } = state;
    if (versionOf(principal) > (keyState.leaked ?? -1)) return undefined;
    return { name, kind: keyState.source === "initial" ? "Person" : "StaticPassword", namespace };
  }
  const mark = markOf(principal);
  if (mark)
    return mark === "trust" && trusts.includes(hashOf(principal)) ? { name, kind: "Trust" } : undefined;
  return (principal.enabled || !INTERNAL.includes(name)) && keyChangeTime(principal) <= lockedOutAt
    ? { name, kind: "HandMade" }
    : undefined;
};

/** The principals that still have a key from before the rekey. Undefined if there are none. */
export const exposedIn = (
  principals: Iterable<Principal>,
  stateOf: (principal: Principal) => PrincipalState | undefined,
  rekey: Rekey | undefined,
): RealmRotationStatus["exposed"] => {
  if (rekey?.lockedOutAt === undefined) return undefined;
  const all = [...principals]
    .flatMap((principal) => exposureOf(principal, stateOf(principal), rekey) ?? [])
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  return all.length > 0 ? { count: all.length, principals: all.slice(0, MAX_LISTED) } : undefined;
};
