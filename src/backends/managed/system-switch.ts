import { Redacted } from "effect";
import { statedGeneration, switchedGeneration } from "../../kerberos/master-keys.ts";
import type { Principal } from "../../kerberos/principal.ts";
import { MASTER, type RealmKeys } from "../../kerberos/realm-keys.ts";
import { hasLeaked } from "../../lifecycle/generations.ts";
import { stateOf, versionOf } from "../../lifecycle/state.ts";
import { keysAfterSwitch, markOf } from "./system-principals.ts";

type Principals = ReadonlyMap<string, Principal>;

/** The generation that a database was last switched to. */
export const generationOf = (keys: RealmKeys, principals: Principals): number => {
  const master = principals.get(MASTER);
  return master
    ? switchedGeneration(keys, master.keys, statedGeneration(master.attributes))
    : keys.generation;
};

/** Single DES, which no KDC accepts any more. */
const UNUSABLE_TYPE = 1;

/**
 * The principals whose leaked keys the operator is about to replace, each with a key that logs nobody in. They are
 * written before krbtgt changes, or a login in between would give a ticket that outlives the rekey.
 */
export const lockedOut = (keys: RealmKeys, existing: Principals): ReadonlyArray<Principal> =>
  keys.leakedUntil === undefined
    ? []
    : [...existing.values()].flatMap((principal) => {
        const keyState = principal.unreadable ? undefined : stateOf(principal)?.keyState;
        const isReplaced =
          keyState && hasLeaked(keyState, keys) && ["random", "generated"].includes(keyState.source);
        if (!isReplaced || principal.keys.every(({ type }) => type === UNUSABLE_TYPE)) return [];
        const key = {
          version: versionOf(principal),
          type: UNUSABLE_TYPE,
          value: Redacted.make(Buffer.alloc(8)),
        };
        return { ...principal, keys: [key] };
      });

/** kadmind takes a ticket for any of these as proof of who asks, and sends the database to any kiprop/. */
const reachesKadmind = (name: string): boolean => /^(kadmin|kiprop)\/[^@]*$/.test(name);

/**
 * What to write, in this order, with the active generation's master key, in a database that is still of an older
 * generation. After a leak nothing in that counts, since whoever had the keys may have changed it. So marks are
 * ignored, and other principals that would let them administer the realm are disabled.
 */
export const switchedPrincipals = (
  keys: RealmKeys,
  existing: Principals,
  desired: ReadonlyArray<Principal>,
): ReadonlyArray<Principal> => {
  const from = generationOf(keys, existing);
  if (from >= keys.generation) return [];
  const own = desired.filter((principal) => markOf(principal) !== "trust");
  const isAfterLeak =
    keys.older.find(({ generation }) => generation === from)?.leaked ?? keys.leakedUntil !== undefined;
  if (isAfterLeak) {
    const strangers = [...existing.values()].filter(
      ({ name }) => reachesKadmind(name) && !own.some((principal) => principal.name === name),
    );
    return [...lockedOut(keys, existing), ...strangers.map((one) => ({ ...one, enabled: false })), ...own];
  }
  return own.flatMap((principal) => {
    const before = existing.get(principal.name);
    if (!before) return principal;
    return markOf(before) && !before.unreadable
      ? { ...before, keys: keysAfterSwitch(before, principal) }
      : [];
  });
};

/** `base` with these principals in place of those of the same name. */
export const overlaid = (base: Principals, principals: ReadonlyArray<Principal>): Principals =>
  new Map([...base, ...principals.map((principal) => [principal.name, principal] as const)]);
