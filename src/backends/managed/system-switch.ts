import type { Principal } from "../../kerberos/principal.ts";
import { MASTER, type RealmKeys } from "../../kerberos/realm-keys.ts";
import { GENERATION_ATTRIBUTE } from "../../kerberos/master-keys.ts";
import { keysAfterSwitch, markOf } from "./system-principals.ts";

/** The generation that a database was last switched to. */
export const generationOf = (principals: ReadonlyMap<string, Principal>): number =>
  Number(principals.get(MASTER)?.attributes[GENERATION_ATTRIBUTE] ?? 1);

/** kadmind takes a ticket for any of these as proof of who asks, and sends the database to any kiprop/. */
const reachesKadmind = (name: string): boolean =>
  /^(kadmin|kiprop)\/[^@]*$/.test(name) && name !== "kadmin/history";

/**
 * What to write with the active generation's master key, in a database that is still of an older generation. After
 * a leak nothing in that counts, since whoever had the keys may have changed it. So marks are ignored, and other
 * principals that would let them administer the realm are disabled.
 */
export const switchedPrincipals = (
  keys: RealmKeys,
  existing: ReadonlyMap<string, Principal>,
  desired: ReadonlyArray<Principal>,
): ReadonlyArray<Principal> => {
  const from = generationOf(existing);
  if (from >= keys.generation) return [];
  const isAfterLeak = keys.older.find(({ generation }) => generation === from)?.leaked ?? keys.wasRekeyed;
  const own = desired.filter((principal) => markOf(principal) !== "trust");
  const switched = own.flatMap((principal) => {
    const before = existing.get(principal.name);
    if (!before || isAfterLeak) return principal;
    return markOf(before) && !before.unreadable
      ? { ...before, keys: keysAfterSwitch(before, principal) }
      : [];
  });
  if (!isAfterLeak) return switched;
  const strangers = [...existing.values()].filter(
    ({ name }) => reachesKadmind(name) && !own.some((principal) => principal.name === name),
  );
  return [...switched, ...strangers.map((principal) => ({ ...principal, enabled: false }))];
};
