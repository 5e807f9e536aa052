import { Effect } from "effect";
import type { Principal } from "../kerberos/principal.ts";
import type { Change } from "../lifecycle/change.ts";
import { withLaterRevocation } from "../lifecycle/restored.ts";
import { cachedStateOf, isDisabled } from "../lifecycle/state.ts";
import type { Realm } from "./realm.ts";

const MAX_REMEMBERED = 100_000;

// A backup that is restored into a second server has the same realm id, and other grants.
const idOf = ({ key, keys }: Realm, name: string): string => `${key}/${keys.id}/${name}`;

const isKeptDisabled = (principal: Principal): boolean => {
  const state = cachedStateOf(principal);
  return state !== undefined && isDisabled(state);
};

/**
 * The principals that this process has seen disabled, in all realms. It outlives a KDC's data, so an older
 * copy of that does not enable them again. Past its limit the oldest are forgotten.
 */
export class Revocations extends Effect.Service<Revocations>()("Revocations", {
  sync: () => {
    const disabled = new Map<string, Principal>();

    /** Remembers the principal if it is disabled. An enabled one erases nothing, since it may be from older data. */
    const remember = (realm: Realm, principal: Principal): void => {
      if (!isKeptDisabled(principal)) return;
      disabled.delete(idOf(realm, principal.name));
      disabled.set(idOf(realm, principal.name), { ...principal, stored: undefined });
      if (disabled.size > MAX_REMEMBERED) disabled.delete(disabled.keys().next().value!);
    };

    /**
     * For a write that is about to be sent, whose answer may be lost. A write to an entry that is enabled already
     * erases nothing, since that entry may be from older data.
     */
    const forgetIfEnabling = (realm: Realm, change: Change): void => {
      if (change._tag === "Remove" || !change.after.enabled) return;
      if (change._tag === "Create" || isKeptDisabled(change.before))
        disabled.delete(idOf(realm, change.after.name));
    };

    /** For the operator's own writes, which can also enable. A purged principal is remembered without its keys. */
    const rememberChange = (realm: Realm, change: Change): void => {
      forgetIfEnabling(realm, change);
      remember(realm, change._tag === "Remove" ? { ...change.before, keys: [] } : change.after);
    };

    /** The changes that disable again what the KDC has in a state from before it was disabled. */
    const lostIn = (realm: Realm, now: number): ReadonlyArray<Change> =>
      (disabled.size === 0 ? [] : [...realm.backend.principals.values()]).flatMap((before) => {
        const later = disabled.get(idOf(realm, before.name));
        const after = later && withLaterRevocation(before, later, now);
        return after ? [{ _tag: "Update", before, after } as const] : [];
      });

    return { remember, rememberChange, forgetIfEnabling, lostIn };
  },
}) {}
